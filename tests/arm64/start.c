// SPDX-License-Identifier: BSD-2-Clause
/* What a library's start files do for the agent, with a landing pad. Link with -init=start. */
extern void __gmon_start__(void) __attribute__((weak));

static volatile int has_started;

__attribute__((visibility("hidden"))) void start(void)
{
	if (__gmon_start__)
		__gmon_start__();
	/* The agent goes by its return address, so that must be no tail call. */
	has_started = 1;
}
