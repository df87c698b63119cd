// SPDX-License-Identifier: BSD-2-Clause
/* A process can write any facts to its channel. Those that pass the check are safe to read. */
#include "probe/plan.h"
#include "record/call_facts.h"

#include "unit.h"

#define ROUNDS 20000

static void *random_facts(const struct rule *rule)
{
	u8 bytes[sizeof(struct hit) + 512] = {}, *at = bytes + sizeof(struct hit);
	struct hit hit = {};

	for (u64 count = random_below(5); count; count--) {
		struct item item = { random_below(arrlenu(rule->program) + 1), !random_below(8),
				     random_below(2) ? sizeof(u64) : random_below(80) };

		/* Most ops put nothing. */
		while (random_below(16) && item.op < arrlenu(rule->program) &&
		       (rule->program[item.op].code < OP_PUT_NUMBER ||
			rule->program[item.op].code > OP_PUT_ARRAY))
			item.op++;
		memcpy(at, &item, sizeof(item));
		at += sizeof(item);
		for (int i = 0; i < item.size; i++)
			*at++ = random_below(4) ? 0 : random_below(256);
	}
	hit.facts_size = at - bytes - sizeof(hit);
	hit.facts_size -= random_below(8) ? 0 : random_below(hit.facts_size + 1);
	memcpy(bytes, &hit, sizeof(hit));
	/* Of its exact size, for the sanitizer. */
	return memcpy(xcalloc(1, sizeof(hit) + hit.facts_size), bytes,
		      sizeof(hit) + hit.facts_size);
}

static void sound_facts_can_be_read(void **state)
{
	struct rules rules = {};
	struct binary binary = { "file", .main = { &binary, &rules } };
	struct function function = { .set = &binary.main };
	int with_tensors = 0, refused = 0;
	struct areas areas = {};

	assert_int_equal(rules_add_description(&rules, "test",
					       "[runtime]\nname = x\n[names t]\n0 = a b\n"
					       "[layer]\nsymbol = f\nname = string(arg0)\n"
					       "type = rtti(arg0)\nbackend = t[arg1]\nfile = arg2\n"
					       "inputs = 2\ninput = arg0\nrank = arg1\n"
					       "dimensions = s32[tensor]\nelement = [tensor]\n"),
			 0);
	function.rule = *rules.all;
	for (int i = 0; i < ROUNDS; i++) {
		struct hit *hit = random_facts(function.rule);
		struct call_facts facts = {};

		if (call_facts_are_sound(&function, hit))
			call_facts_read(&facts, &function, hit, &areas);
		else
			refused++;
		with_tensors += facts.tensors != NULL;
		array_for_each(tensor, facts.tensors)
			assert_true(tensor->rank <= MAX_ELEMENTS || tensor->rank == RANK_UNKNOWN);
		call_facts_release(&facts);
		free(hit);
	}
	assert_true(with_tensors > 100 && refused > 100);
	rules_release(&rules);
}

int main(void)
{
	const struct CMUnitTest stub_facts[] = { cmocka_unit_test(sound_facts_can_be_read) };

	return cmocka_run_group_tests(stub_facts, NULL, NULL);
}
