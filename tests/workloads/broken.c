// SPDX-License-Identifier: BSD-2-Clause
/* A library that goes wrong as it is loaded, in the way that FAULT names. By default it crashes. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void go_wrong(void)
{
	const char *fault = getenv("FAULT") ?: "";
	sigset_t all;

	if (strcmp(fault, "exit") == 0)
		exit(0);
	if (strcmp(fault, "hang") != 0)
		raise(SIGSEGV);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	for (;; sleep(1))
		fputs("end\ndevice that is only noise\n", stderr);
}
