// SPDX-License-Identifier: BSD-2-Clause
/* The input is a description. One that is accepted is also applied to a program. */
#include "survey.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *text = xmemdup(data, size, size + 1);
	struct rules rules = {};

	if (!rules_add_description(&rules, "input", text))
		survey(&rules, WORKLOADS "/hidden-gcc-pie");
	rules_release(&rules);
	free(text);
	return 0;
}
