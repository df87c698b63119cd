// SPDX-License-Identifier: BSD-2-Clause
/*
 * A hit on an instruction that the kernel emulates costs a quarter of one that it has to step. So a
 * site moves away from the entry or the return, along straight code, and what it reads is restated
 * in terms of the registers where it ends up.
 */
#include "probe/sites.h"

#include "probe/body.h"
#include "probe/longjmp.h"
#include "probe/registers.h"
#include "util/containers.h"

#define MAX_DISTANCE 24 /* instructions */
/* The time of those that do work is left out only where there is no site before them. */
#define MAX_WORK_SKIPPED 2

static struct site_reads reads_of(const struct read_path values[HIT_VALUES])
{
	struct site_reads reads = { .frame = arch.frame, .return_address = arch.return_address };

	if (values)
		memcpy(reads.values, values, sizeof(reads.values));
	return reads;
}

/* For the function that is being added, or for a tail callee. */
static struct site *use_site(struct site_set *set, u64 key)
{
	struct site *site = hmgetp(set->sites, key);
	enum role role = set->functions ? arrlast(set->functions)->rule->role : NR_ROLES;

	site->is_always_on |= !role_is_windowed(role);
	return site;
}

static struct site *site_at(struct site_set *set, struct elf_file *file,
			    const struct instruction *instruction, const struct site_reads *reads)
{
	struct site site = {
		.key = instruction->address,
		.offset = elf_file_code_offset(file, instruction->address),
		.instruction = *instruction,
		.reads = *reads,
	};

	if (hmgeti(set->sites, site.key) < 0)
		hmputs(set->sites, site);
	return use_site(set, site.key);
}

static const struct step *step_after(const struct body *body, const struct step *step)
{
	return body_step_at(body, step->instruction.address + step->instruction.size);
}

static bool runs_straight_on(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT && !instruction->may_linger;
}

/* The instruction for a function's entry site, and what to read there. */
struct entry {
	const struct step *step;
	struct site_reads reads;
	bool reenters;
};

static bool wants_stub(const struct function *function)
{
	return function->rule->is_hooked && function->ends_at_next &&
	       !function->set->rules->has_only_uprobes;
}

static struct entry choose_entry(const struct body *body, const struct function *function,
				 const struct site_reads *wanted)
{
	const struct step *first = body_step_at(body, function->address), *step = first;
	struct registers registers = registers_at_start();
	struct entry best = {};
	bool reenters = body->has_switch;
	int work = 0;

	for (int i = 0; step && i < MAX_DISTANCE; i++, step = step_after(body, step)) {
		const struct instruction *instruction = &step->instruction;
		struct site_reads reads = *wanted;
		/* The kernel's emulation of a call leaves out the shadow stack. */
		bool unsafe = instruction->cost == COST_UNSAFE ||
			      (instruction->flow == FLOW_CALL && first->instruction.is_marker);

		/*
		 * Between layers that run back to back, the work still counts, for the one before.
		 */
		if ((step->is_target && best.step) ||
		    ((work || best.step) && instruction->flow == FLOW_RETURN) ||
		    (work && ((best.step && !function->ends_at_next) || work > MAX_WORK_SKIPPED)))
			break;
		work += instruction->does_work;
		reenters |= step->is_target;
		if (!unsafe && (!best.step || instruction->cost < best.step->instruction.cost) &&
		    move_reads(&reads, &registers, move_later))
			best = (struct entry){ step, reads, reenters };
		/* A stub saves more than an emulated instruction does. */
		if (wants_stub(function) && best.step && first->instruction.pushed)
			break;
		/* A uretprobe replaces the return address where the call has left it. */
		if (!runs_straight_on(instruction) ||
		    (function->rule->never_unwinds &&
		     (instruction->takes_return_address ||
		      instruction->clobbers >> arch.stack_pointer & 1)))
			break;
		registers_run(&registers, instruction);
	}
	return best;
}

static bool checks_canary(struct elf_file *file, const struct body *body, const struct step *step)
{
	const struct step *failure = body_step_at(body, step->instruction.target);
	const char *callee;

	if (step->instruction.flow != FLOW_BRANCH || step->instruction.cost != COST_EMULATED ||
	    !failure || failure->instruction.flow != FLOW_CALL)
		return false;
	callee = import_of(file, &failure->instruction);
	return callee && strcmp(callee, "__stack_chk_fail") == 0;
}

/* The one instruction that leads to @step, or NULL. */
static const struct step *step_before(const struct body *body, const struct step *step)
{
	return step == body->steps || step->is_target || step_after(body, step - 1) != step ?
		       NULL :
		       step - 1;
}

/*
 * The stack protector's branch is the one emulated instruction that is sure to end in a return. One
 * that the kernel refuses, such as retaa, is seen at an earlier instruction. NULL if there is none.
 */
static const struct step *choose_return(struct elf_file *file, const struct body *body,
					const struct step *ret, struct site_reads *reads)
{
	const struct step *best = ret->instruction.cost == COST_UNSAFE ? NULL : ret, *step = ret;
	struct site_reads moved = *reads;

	while (ret->instruction.cost != COST_EMULATED && ret - step < MAX_DISTANCE &&
	       (step = step_before(body, step))) {
		if (checks_canary(file, body, step)) {
			*reads = moved;
			return step;
		}
		if (!runs_straight_on(&step->instruction) ||
		    !move_reads(&moved, &step->instruction, move_before))
			break;
		if (!best && step->instruction.cost != COST_UNSAFE) {
			*reads = moved;
			best = step;
		}
	}
	return best;
}

static void add_return(struct site_set *set, struct elf_file *file, const struct body *body,
		       const struct step *ret, const struct rule *rule)
{
	struct site_reads reads = reads_of(rule ? rule->at_exit : NULL);
	const struct step *step = choose_return(file, body, ret, &reads);
	struct site *site = site_at(set, file, &step->instruction, &reads);

	site->returns = true;
	site->ends_inference |= rule && (rule->role == ROLE_INFERENCE || rule->role == ROLE_ENDING);
	if (rule && !site->entry && !site->exit_rule &&
	    (reads.values[0].used || reads.values[1].used)) {
		site->reads = reads;
		site->reads.gives_a_name = rule_makes_object(rule);
		site->exit_rule = rule;
	}
}

static bool can_probe_exits(struct elf_file *file, const struct body *body, const struct rule *rule)
{
	array_for_each(step, body->steps) {
		struct site_reads reads = reads_of(rule ? rule->at_exit : NULL);

		if (step->escapes && step->instruction.cost == COST_UNSAFE)
			return false;
		if (step->instruction.flow == FLOW_RETURN &&
		    !choose_return(file, body, step, &reads))
			return false;
	}
	return true;
}

static bool is_return(const struct step *step)
{
	return step && step->instruction.flow == FLOW_RETURN;
}

/*
 * If the kernel emulated every instruction of an indirect call, the processor would check for a
 * landing pad in the caller, and a caller that was built with BTI would die of SIGILL.
 */
static bool could_skip_landing(const struct body *body, u64 entry)
{
	const struct step *first = body_step_at(body, entry);

	return first->instruction.defers_landing &&
	       (is_return(first) || is_return(body_step_at(body, first->instruction.target)) ||
		(first->instruction.flow != FLOW_JUMP && is_return(step_after(body, first))));
}

/* @instruction has the return address where a call leaves it. */
static struct site *add_uretprobe(struct site_set *set, struct elf_file *file,
				  const struct instruction *instruction, const struct rule *rule)
{
	struct site site = {
		.key = ~instruction->address,
		.is_uretprobe = true,
		.offset = elf_file_code_offset(file, instruction->address),
		.reads = reads_of(rule ? rule->at_exit : NULL),
		.exit_rule = rule,
	};

	site.reads.frame = (struct read_path){ .used = true, .reg = arch.stack_pointer };
	site.reads.return_address =
		(struct read_path){ .used = true, .reg = arch.instruction_pointer };
	hmputs(set->sites, site);
	return use_site(set, site.key);
}

static void add_exits(struct site_set *set, struct elf_file *file, const struct body *body,
		      struct function *function)
{
	array_for_each(step, body->steps) {
		struct site_reads reads = reads_of(NULL);
		struct site *site;

		if (step->instruction.flow == FLOW_RETURN) {
			add_return(set, file, body, step, function->rule);
			function->return_count++;
		}
		if (!step->escapes)
			continue;
		if (step->import && step->instruction.flow == FLOW_JUMP &&
		    rules_have_leaf(set->rules, step->import)) {
			add_uretprobe(set, file, &step->instruction, NULL)->returns = true;
			function->return_count++;
			continue;
		}
		site = site_at(set, file, &step->instruction, &reads);
		site->escapes = true;
		site->import = site->import ?: strdup_or_null(step->import);
		function->blind_jump_count += !step->import;
		if (step->import && !strings_contain(function->imports, step->import))
			arrput(function->imports, xstrdup(step->import));
	}
}

static void set_entry(struct site *site, const struct function *function,
		      const struct site_reads *reads)
{
	site->entry = function;
	site->reads = *reads;
	site->exit_rule = NULL;
}

static const char *add_longjmp(struct site_set *set, struct elf_file *file, const struct body *body,
			       const struct function *function)
{
	struct site_reads reads = { .frame = { .used = true, .reg = arch.stack_pointer } };
	struct instruction jump;

	if (!longjmp_find_end(file, body, &jump))
		return "the jump that ends it was not found";
	set_entry(site_at(set, file, &jump, &reads), function, &reads);
	return NULL;
}

/* Whether @branch leads to @start exactly when the register @called is not 0. */
static bool checks_null(const struct step *branch, const struct step *start, u8 called)
{
	const struct instruction *instruction = &branch->instruction;

	return instruction->flow == FLOW_BRANCH && instruction->cost == COST_EMULATED &&
	       !branch->is_target && instruction->tests_zero && instruction->from == called &&
	       instruction->is_taken_on_zero != (instruction->target == start->instruction.address);
}

/* If only checks that its pointer is not null lead to @call, those branches are its sites. */
static bool add_null_checks(struct site_set *set, struct elf_file *file, const struct body *body,
			    const struct function *function, const struct step *call,
			    struct site_reads reads)
{
	const struct step *start = call, **branches = NULL;
	bool fits = !body->has_switch;

	reads.guard = (struct read_path){ .used = true, .reg = call->instruction.from };
	for (; fits && !start->is_target && start > body->steps &&
	       step_after(body, start - 1) == start && start[-1].instruction.flow == FLOW_NEXT;
	     start--)
		fits = (start[-1].instruction.assigns || start[-1].instruction.loads) &&
		       move_reads(&reads, &start[-1].instruction, move_before);
	array_for_each(step, body->steps) {
		enum flow flow = step->instruction.flow;

		if (step->instruction.target == start->instruction.address ||
		    (flow <= FLOW_BRANCH && step_after(body, step) == start)) {
			fits &= checks_null(step, start, reads.guard.reg);
			arrput(branches, step);
		}
	}
	fits &= arrlen(branches) && !reads.guard.loads && !reads.guard.offsets[0] &&
		start->instruction.address != function->address;
	for (int i = 0; fits && i < arrlen(branches); i++)
		set_entry(site_at(set, file, &branches[i]->instruction, &reads), function, &reads);
	arrfree(branches);
	return fits;
}

/* Before a call, its return address is not yet on the stack. */
static bool move_to_caller(struct read_path *path, const void *unused)
{
	path->offsets[0] -= path->reg == arch.stack_pointer ? arch.frame.offsets[0] : 0;
	return true;
}

/* Where a call through a register cannot be probed itself, its site is an earlier instruction. */
static const char *add_calls(struct site_set *set, struct elf_file *file, const struct body *body,
			     const struct function *function, struct site_reads wanted)
{
	bool found = false;

	move_reads(&wanted, NULL, move_to_caller);
	/* Between the frames of the function and of its callee. */
	wanted.frame.offsets[0] = sizeof(u64);
	array_for_each(call, body->steps) {
		const struct step *site = call;
		struct site_reads reads = wanted;

		if (!call->instruction.calls_register)
			continue;
		if (call->instruction.cost == COST_UNSAFE) {
			if (add_null_checks(set, file, body, function, call, reads)) {
				found = true;
				continue;
			}
			site = step_before(body, call);
			if (!site || site->instruction.cost == COST_UNSAFE ||
			    !runs_straight_on(&site->instruction) ||
			    !move_reads(&reads, &site->instruction, move_before))
				continue;
		}
		set_entry(site_at(set, file, &site->instruction, &reads), function, &reads);
		found = true;
	}
	return found ? NULL : "it has no call through a register that can be probed";
}

static const char *add_sites(struct site_set *set, struct elf_file *file, const struct body *body,
			     struct function *function)
{
	const struct rule *rule = function->rule;
	bool needs_exits = rule_needs_exits(rule) && !function->ends_at_next;
	struct site_reads reads = reads_of(rule->at_entry);
	const struct step *first = body_step_at(body, function->address);
	struct entry entry;

	if (rule->role == ROLE_LONGJMP)
		return add_longjmp(set, file, body, function);
	memcpy(reads.more, rule->more, sizeof(reads.more));
	reads.has_more = !rule->program && rule->more[MORE_SIZES].used;
	reads.gives_a_name = rule_makes_object(rule) || rule->does >= NR_DEVICE_KINDS;
	reads.return_address.used = needs_exits;
	reads.kept =
		(struct read_path){ rule->at_exit[0].reg == KEPT_REGISTER, arch.result_address };
	if (rule->at_calls)
		return add_calls(set, file, body, function, reads);
	entry = choose_entry(body, function, &reads);
	if (!entry.step)
		return "it starts with instructions that the kernel cannot probe safely";
	if (could_skip_landing(body, function->address))
		return "it can return so soon that probes would fail a caller's BTI check";
	if (needs_exits && !can_probe_exits(file, body, rule))
		return "it ends with an instruction that the kernel cannot probe safely";

	function->can_be_bypassed =
		wants_stub(function) && entry.step->instruction.pushed &&
		(entry.step == first ||
		 (first->instruction.is_marker && entry.step == step_after(body, first)));
	entry.reads.gives_a_name |= function->can_be_bypassed && rule->program;
	set_entry(site_at(set, file, &entry.step->instruction, &entry.reads), function,
		  &entry.reads);
	if (rule->never_unwinds)
		add_uretprobe(set, file, &entry.step->instruction, rule)->reads.gives_a_name =
			reads.gives_a_name;
	function->reenters = entry.reenters;
	function->has_tail_calls = body->has_tail_calls;
	if (needs_exits)
		add_exits(set, file, body, function);
	return NULL;
}

/* Where only the entry is wanted and it opens with a push, the rest need not be read. */
static bool read_enough(struct body *body, struct elf_file *file, const struct function *function)
{
	struct step first = {};

	if (function->ends_at_next && !function->rule->at_calls &&
	    elf_file_decode(file, function->address, NULL, &first.instruction) &&
	    first.instruction.cost == COST_EMULATED && first.instruction.assigns) {
		*body = (struct body){};
		arrput(body->steps, first);
		return true;
	}
	return body_read(body, file, function->address);
}

void sites_add_function(struct site_set *set, struct elf_file *file, struct function *function)
{
	struct body body;

	arrput(set->functions, function);
	function->set = set;
	if (function->problem || function->rule->role == ROLE_DESTRUCTOR)
		return;
	if (!read_enough(&body, file, function)) {
		function->problem = "its code could not be decoded with certainty";
		return;
	}
	function->problem = add_sites(set, file, &body, function);
	body_release(&body);
}

bool sites_add_returns(struct site_set *set, struct elf_file *file, u64 address)
{
	struct function nameless = {};
	struct body body;
	bool known = body_read(&body, file, address) && can_probe_exits(file, &body, NULL) &&
		     !could_skip_landing(&body, address);

	if (known)
		add_exits(set, file, &body, &nameless);
	strings_free(nameless.imports);
	body_release(&body);
	return known;
}

void site_set_release(struct site_set *set)
{
	array_for_each(function, set->functions) {
		free((*function)->symbol);
		free((*function)->type);
		strings_free((*function)->imports);
		free(*function);
	}
	arrfree(set->functions);
	map_for_each(site, set->sites)
		free(site->import);
	hmfree(set->sites);
}
