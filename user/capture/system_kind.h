/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The kinds of struct system_event. Each tells of a time that ends with it, and so stands alone.
 * Every number here is stored in users' files: add to them, and never change one.
 */
#ifndef INFTRACE_SYSTEM_KIND_H
#define INFTRACE_SYSTEM_KIND_H

enum system_kind {
	/* The thread ends an inference, and no event of its process is missing from this time. */
	SYSTEM_WATCHED = 1,
	SYSTEM_STATE = 2,  /* @other woke it */
	SYSTEM_HOLDER = 3, /* it had the CPU while a watched thread waited for that */
	SYSTEM_FAULTS = 4,
	SYSTEM_INTERRUPTS = 5,
	/* These have no thread. */
	SYSTEM_CLOCK = 6, /* since the CPU's previous one */
	SYSTEM_THERMAL_TRIP = 7,
	SYSTEM_COOLING = 8,
	/* It starts with a step from an interrupt to the thread's wake-up, and ends with that. */
	SYSTEM_WAKE_STEP = 9,
};

/* The values of a thread's event. */
enum {
	SYSTEM_DURATION,
	SYSTEM_PID, /* 0 if it is the tid */
	/* By kind: enum missing_source, a state change, HOLDER_IS_WATCHED, how many, or a step. */
	SYSTEM_DETAIL,
	SYSTEM_OTHER_PID,
};

/* The values of SYSTEM_CLOCK, each 0 if unknown. The thermal kinds have only a level. */
enum {
	SYSTEM_KHZ,
	SYSTEM_SPEED, /* FULL_SPEED is the largest core at its highest clock */
	SYSTEM_LEVEL = 0,
};

#define FULL_SPEED 1000000

enum missing_source {
	MISSING_FAULTS = 1 << 0,
	MISSING_INTERRUPTS = 1 << 1,
	/* A thread is sleeping until it runs again, and never blocked. */
	MISSING_WAKE_UPS = 1 << 2,
};

enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_SLEEPING,
	STATE_BLOCKED,
	NR_THREAD_STATES,
	STATE_UNKNOWN = NR_THREAD_STATES, /* or it has ended */
};

/* A change has the state that ends in its lowest bits, then the one that begins, then flags. */
#define STATE_BITS 3
#define STATE_MASK ((1 << STATE_BITS) - 1)

enum change_flags {
	CHANGE_BY_INTERRUPT = 1 << 6,
	CHANGE_IN_FAULT = 1 << 7,  /* the state that ends */
	CHANGE_OF_CALLER = 1 << 8, /* the thread runs inferences of its own */
};

#define HOLDER_IS_WATCHED 1

enum wake_step {
	/* A handler starts. SYSTEM_OTHER_PID is its number. */
	WAKE_IRQ, /* @other names it */
	WAKE_TIMER,
	WAKE_IPI,
	WAKE_SOFT,
	/* Of @other, which passes the wake-up on. */
	WAKE_WOKEN,
	WAKE_RUNNING,
};

#define MAX_WAKE_RELAYS 2

/* Set in the id of a thread that has none in the recorder's pid namespace. */
#define TID_OUTSIDE (1 << 30)
/* With an interrupt's number, an id that no thread has, and under which the interrupt is named. */
#define TID_OF_INTERRUPT (TID_OUTSIDE | 1 << 29)

#endif
