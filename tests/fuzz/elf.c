// SPDX-License-Identifier: BSD-2-Clause
/* The input is a file that a traced process maps. It is searched in every way that there is. */
#include "survey.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct rules rules;
	char *path = file_of(data, size);

	if (!rules.all)
		require(!rules_add_file(&rules, "user/runtimes/c.ini") &&
				!rules_add_file(&rules, "tests/workloads/hidden.ini") &&
				!rules_add_file(&rules, "tests/workloads/hooked.ini") &&
				!rules_add_user(&rules, ROLE_INFERENCE, "*infer*") &&
				!rules_add_user(&rules, ROLE_LAYER, "*layer*") &&
				!rules_add_user(&rules, ROLE_SPAN, "main"),
			"the rules are sound");
	survey(&rules, path);
	free(path);
	return 0;
}
