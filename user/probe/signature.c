// SPDX-License-Identifier: BSD-2-Clause
#include "probe/signature.h"

#include "probe/arch.h"

char *signature_add(struct signature *signature, const char *text)
{
	bool is_argument = strncasecmp(text, "arg", 3) == 0 && text[3] >= '0' &&
			   text[3] < '0' + MAX_ARGUMENTS && !text[4];

	if (strcasecmp(text, "result") == 0) {
		signature->has_result_in_memory = true;
		return NULL;
	}
	if (!is_argument)
		return xasprintf("expected result, or arg0 to arg%d, not '%s'", MAX_ARGUMENTS - 1,
				 text);
	if (signature->has_argument_in_memory)
		return xstrdup("only one argument can be in memory");
	signature->has_argument_in_memory = true;
	signature->argument_in_memory = text[3] - '0';
	return NULL;
}

bool signature_find(const struct signature *signature, int number, struct argument_place *out)
{
	bool is_copied = signature->has_argument_in_memory && arch.copies_structures_to_stack;
	bool is_behind = is_copied && number > signature->argument_in_memory;
	int place = number - is_behind +
		    (signature->has_result_in_memory && arch.result_address == arch.arguments[0]);
	s32 offset = MAX(place - arch.argument_count, 0) * (s32)sizeof(u64);

	if (is_copied && number == signature->argument_in_memory)
		*out = (struct argument_place){ REG_STACK, offset };
	else if (place < arch.argument_count)
		*out = (struct argument_place){ place };
	else
		*out = (struct argument_place){ REG_STACK, offset, true };
	return !is_behind || !out->is_stored;
}

struct read_path signature_result(const struct signature *signature)
{
	bool is_gone = signature->has_result_in_memory && !arch.returns_result_address;

	return (struct read_path){ true, is_gone ? KEPT_REGISTER : arch.result };
}
