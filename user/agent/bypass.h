/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sees calls without a trap. A function's slots in vtables, tables and the GOT are pointed at a
 * stub, which sends the hit itself.
 *
 * Where there are uprobes, only layers have stubs, which go on after the probed instruction.
 * Whenever one cannot, it goes to the function's entry instead, and so does any call that uses no
 * slot, so every call is seen once. Where there are none, a stub reads the facts too, calls the
 * function if its end is wanted, and counts what it cannot send as lost.
 */
#ifndef INFTRACE_BYPASS_H
#define INFTRACE_BYPASS_H

#define MAX_STUBS 2048
#define FIRST_DOOR_STUB (MAX_STUBS - 64)
#define MAX_CALLS 4096
#define STUB_SIZE 16
#define CALL_SIZE 32	      /* of a struct call */
#define CALL_RETURN_ADDRESS 8 /* its place in that */
#define CALL_UNWINDS_TO 24

#ifndef __ASSEMBLER__
#include "agent/agent.h"

/* For the object at @address, which has been relocated and has not run yet. */
void bypass_install(const void *address);
/* For all the objects that have been through that, from a recorder that has come since. */
void bypass_install_all(void);
/* Puts the slots back. A stub that is still called sends nothing. */
void bypass_reset(void);

/* False if dlsym() need not try bypass_find(). It calls nothing. */
bool bypass_may_have(const char *name);
/* The stub that dlsym() is to give instead of a function, or NULL. */
void *bypass_find(void *library, const char *name);

/*
 * The rest is the contract with each architecture's assembly. Its three arrays have STUB_SIZE bytes
 * of code for each element. All of it has unwind information.
 */

/* A stub jumps to @target with the arguments and the stack as it got them, and hands on @resume. */
struct route {
	uintptr_t target;
	uintptr_t resume;
};

/*
 * Stub @number saves what passes arguments, and calls this. @arguments are in the order of
 * arch.arguments, and have room for 8. Where a result's address is not returned, a ninth is that.
 * @frame is the caller's stack pointer.
 */
extern const char bypass_stubs[];
struct route bypass_enter(uint32_t number, const uint64_t *arguments, uint64_t frame,
			  uintptr_t return_address);

/* As a target, element struct bypass.pushed does what the probed instruction does, and resumes. */
extern const char bypass_pushes[];

/*
 * One function, as called from one place. It never changes, so a call has no state that an
 * exception, a longjmp() or a coroutine could leave behind.
 */
struct call {
	uintptr_t function;
	uintptr_t return_address;
	uint32_t stub;
	uintptr_t unwinds_to; /* the assembly's own, on arm64 */
} __attribute__((aligned(CALL_SIZE)));

/*
 * As a target, bypass_call resumes at element N of bypass_calls. That calls the function of element
 * N of bypass_call_table, with the caller's stack pointer, so that any arguments there stay in
 * place. It then saves what returns results, calls bypass_leave(), and returns to the address in
 * the table. An unwinder is sent there too.
 */
extern const char bypass_call[], bypass_calls[];
extern struct call bypass_call_table[MAX_CALLS];
void bypass_leave(const struct call *call, uint64_t result, uint64_t frame);
/* How far into an element of bypass_calls its function returns. */
extern const uint32_t bypass_return_offset;
#endif

#endif
