// SPDX-License-Identifier: BSD-2-Clause
#include "record/offers.h"

#include "util/containers.h"

struct offerer {
	struct gate_page *page;
	struct site_set *set;
	u32 count; /* with those that are not published yet */
	struct {
		const struct rule *key;
		u8 value;
	} * rules;
};

/* With another, reading the clock is a system call, which a seccomp filter may forbid. */
static bool has_fast_clock(void)
{
	char *source =
		read_file(NULL, "/sys/devices/system/clocksource/clocksource0/current_clocksource");
	bool is_fast =
		source && (strcmp(source, "tsc\n") == 0 || strcmp(source, "kvm-clock\n") == 0 ||
			   strcmp(source, "arch_sys_counter\n") == 0);

	free(source);
	return is_fast;
}

static struct read_path path_for_stub(struct read_path path, bool at_exit)
{
	const u8 *argument = memchr(arch.arguments, path.reg, arch.argument_count);

	if (at_exit) {
		path.reg = path.reg == KEPT_REGISTER ? STUB_KEPT : STUB_RESULT;
	} else if (path.reg == arch.stack_pointer) {
		path.reg = REG_STACK;
		path.offsets[0] -= arch.frame.offsets[0];
	} else {
		path.reg = argument ? argument - arch.arguments : 0;
	}
	return path;
}

static bool add_program(struct bypasses *offers, const struct rule *rule, u16 *first)
{
	size_t count = arrlenu(rule->program);

	/* 0 stands for no program. */
	offers->op_count = offers->op_count ?: 1;
	if (offers->op_count + count > MAX_OPS)
		return false;
	if (count)
		memcpy(offers->ops + offers->op_count, rule->program, count * sizeof(struct op));
	*first = count ? offers->op_count : 0;
	offers->op_count += count;
	return true;
}

static bool add_rule(struct offerer *offerer, const struct rule *rule, u8 *number)
{
	struct bypasses *offers = &offerer->page->bypasses;
	struct bypass_rule reads = { .keeps = rule->at_exit[0].reg == KEPT_REGISTER,
				     .gives_a_name = rule_makes_object(rule) };

	if (hmgeti(offerer->rules, rule) < 0) {
		if (offers->rule_count == MAX_BYPASS_RULES ||
		    !add_program(offers, rule, &reads.program))
			return false;
		for (int i = 0; i < HIT_VALUES; i++) {
			reads.at_entry[i] = path_for_stub(rule->at_entry[i], false);
			reads.at_exit[i] = path_for_stub(rule->at_exit[i], true);
		}
		hmput(offerer->rules, rule, offers->rule_count);
		offers->rules[offers->rule_count++] = reads;
	}
	*number = hmget(offerer->rules, rule);
	return true;
}

static u16 number_of(struct site_set *set, u64 key)
{
	ptrdiff_t index = set->sites ? hmgeti(set->sites, key) : -1;

	return index < 0 ? 0 : set->first_id + index;
}

/* That of its first rule with a destructor. */
static u8 number_of_runtime(const struct rules *rules, const char *runtime)
{
	u8 number = 1;

	array_for_each(rule, rules->all) {
		if ((*rule)->role != ROLE_DESTRUCTOR)
			continue;
		if (strcmp((*rule)->runtime, runtime) == 0)
			return number;
		number = number % 63 + 1;
	}
	return 0;
}

/* @site is its entry, which a destructor lacks. */
static bool add_offer(struct offerer *offerer, const struct function *function,
		      const struct site *site)
{
	const struct rule *rule = function->rule;
	struct bypass offer = {
		.kind = !site			   ? BYPASS_DESTRUCTOR :
			!function->can_be_bypassed ? BYPASS_WHOLE :
			rule->program		   ? BYPASS_WITH_FACTS :
						     BYPASS_PLAIN,
		.argument = MAX(rule_hooked_argument(rule), 0),
		.guard = rule_guard(rule),
		.is_layer = role_is_windowed(rule->role),
		.is_supporting = rule->role >= ROLE_FIRST_SUPPORTING,
		.runtime = number_of_runtime(offerer->set->rules, rule->runtime),
		.places = function->places,
		.file = offerer->set->binary->identity,
		.function = function->address,
	};

	if (rule->role == ROLE_SANDBOX)
		offer.kind = BYPASS_SANDBOX;
	if (site)
		offer.site = number_of(offerer->set, site->key);
	if (site && offerer->page->has_no_uprobes) {
		offer.return_site = number_of(offerer->set, ~site->key);
		if (!add_rule(offerer, rule, &offer.rule))
			return false;
	} else if (site) {
		offer.pushed = site->instruction.pushed - 1;
		offer.skipped =
			site->instruction.address + site->instruction.size - function->address;
	}
	if (offerer->count == MAX_BYPASSES)
		return false;
	offerer->page->bypasses.all[offerer->count++] = offer;
	return true;
}

/* Copies of a file have one identity, by which the agent knows it. The first speaks for all. */
static bool is_offered(const struct bypasses *offers, const struct site_set *set)
{
	for (u32 i = 0; i < offers->count; i++) {
		if (offers->all[i].file == set->binary->identity &&
		    offers->all[i].is_supporting == (set == &set->binary->supporting))
			return true;
	}
	return false;
}

bool offers_add(struct gate_page *page, struct site_set *set)
{
	struct offerer offerer = { page, set };
	bool fits = true;

	if (!page || !set->binary->identity || is_offered(&page->bypasses, set) ||
	    (!page->has_no_uprobes && !has_fast_clock()))
		return true;
	offerer.count = page->bypasses.count;
	for (size_t i = 0; i < hmlenu(set->sites) && fits; i++) {
		const struct function *function = set->sites[i].entry;

		if (function && function->places &&
		    (page->has_no_uprobes || function->can_be_bypassed))
			fits = add_offer(&offerer, function, &set->sites[i]);
	}
	array_for_each(function, set->functions) {
		if ((*function)->rule->role == ROLE_DESTRUCTOR && (*function)->places && fits)
			fits = add_offer(&offerer, *function, NULL);
	}
	array_for_each(name, fits ? set->binary->exported_names : NULL) {
		u32 bit = name_filter_bit(*name);

		page->bypasses.names[bit / 8] |= 1 << bit % 8;
	}
	if (fits)
		__atomic_store_n(&page->bypasses.count, offerer.count, __ATOMIC_RELEASE);
	hmfree(offerer.rules);
	return fits || !page->has_no_uprobes;
}

static bool take_whole_hit(struct spans *spans, const struct site *site, u32 pid,
			   const struct message *message)
{
	struct {
		struct hit hit;
		u8 facts[MAX_FACTS_SENT];
	} whole;

	whole.hit = (struct hit){ message->time,
				  message->whole.frame,
				  message->whole.return_address,
				  { message->whole.values[0], message->whole.values[1] },
				  pid,
				  message->tid,
				  message->whole.has_old_facts ? BYPASSED_SITE : message->site,
				  message->whole.facts_size };
	memcpy(whole.facts, (const u8 *)message + offsetof(struct message, whole.facts),
	       whole.hit.facts_size);
	if (site->entry ? !site->entry->places || site->entry->rule->role == ROLE_SANDBOX ||
				  !call_facts_are_sound(site->entry, &whole.hit) :
			  site->exit_rule == NULL || site->exit_rule->role == ROLE_OPENCL)
		return false;
	spans_add_whole(spans, site, &whole.hit);
	return site->entry && site->entry->rule->role <= ROLE_SPAN;
}

bool offers_take_hit(struct gate *gate, struct names *names, struct spans *spans,
		     const struct site *site, u32 pid, const struct message *message)
{
	u64 name_lost_ns;

	if (message->type == MESSAGE_HIT) {
		if (!site->entry || !site->entry->can_be_bypassed || !site->entry->ends_at_next)
			return false;
		spans_add_bypassed(spans, site->entry, pid, message);
		return true;
	}
	if (!gate || !gate_page(gate)->has_no_uprobes)
		return false;
	name_lost_ns = MIN(message->whole.name_lost_ns, message->time);
	names_distrust_until(names, name_lost_ns);
	gate_forget_facts(gate, name_lost_ns);
	return take_whole_hit(spans, site, pid, message);
}

void offers_explain(struct writer *writer, u64 flags)
{
	if (flags & CHANNEL_MISSED_FUNCTION)
		writer_add_note(
			writer,
			"The calls of some functions are missing: a process had more of them than the agent has stubs, or two libraries with the same name for one. Name fewer, or set LD_BIND_NOW=1.");
	if (flags & CHANNEL_LOST_WITH_ROOM)
		writer_add_note(
			writer,
			"A larger ring would not have saved all the lost events: a signal's handler called a traced function during the agent's own work, or those were called from too many places.");
	if (flags & CHANNEL_MISSED_FACTS)
		writer_add_note(
			writer,
			"The agent could not use process_vm_readv(): a process had a seccomp filter, or the kernel lacks CONFIG_CROSS_MEMORY_ATTACH. Names and shapes are missing, and so are layers that only those tell from other calls.");
}
