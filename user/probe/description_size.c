// SPDX-License-Identifier: BSD-2-Clause
#include "probe/description_size.h"

#include "util/containers.h"

struct allowance {
	const char *things;
	u32 most;
	u32 used;
};

static char *take_one(struct allowance *allowance)
{
	return ++allowance->used <= allowance->most ? NULL :
						      xasprintf("a description has at most %u %s",
								allowance->most, allowance->things);
}

int description_check_size(const struct sections *sections)
{
	struct allowance all = { "sections", 1000 }, tables = { "tables of names", 64 },
			 keys = { "keys outside its tables", 4096 },
			 patterns = { "type_pattern lines", 64 };
	int err = 0;

	array_for_each(section, sections->all) {
		bool is_table = strcmp(section->kind, "names") == 0;

		err = err ?: sections_fail(sections, section->number, take_one(&all));
		if (is_table && !err)
			err = sections_fail(sections, section->number, take_one(&tables));
		array_for_each(line, is_table ? NULL : section->lines) {
			err = err ?: sections_fail(sections, line->number, take_one(&keys));
			if (!err && strcmp(line->key, "type_pattern") == 0)
				err = sections_fail(sections, line->number, take_one(&patterns));
		}
	}
	return err;
}
