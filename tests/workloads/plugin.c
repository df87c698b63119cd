// SPDX-License-Identifier: BSD-2-Clause
/* A runtime in a library, to link or to dlopen(). */
#include "workload.h"

void (*plugin_during_inference)(void);

TRACED int plugin_layer(int value)
{
	spin_us(100);
	return value + 1;
}

TRACED int plugin_infer(int value)
{
	if (plugin_during_inference)
		plugin_during_inference();
	return plugin_layer(plugin_layer(value)) * 2;
}

/* Given NULL, this is a branch and a return. */
TRACED void plugin_check(int *counter)
{
	if (counter)
		++*counter;
}

/* The earliest that a library can run anything. */
__attribute__((constructor)) static void warm_up(void)
{
	if (getenv("WARM_UP"))
		plugin_infer(0);
}
