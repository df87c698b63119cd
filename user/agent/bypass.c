// SPDX-License-Identifier: BSD-2-Clause
/* What a stub does at each call. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "agent/bypass_state.h"
#include "agent/ring.h"

#define SEEN_BITS 14
#define KEPT_WORDS 16
/* A pointer that is no further above the caller's stack pointer is to a variable of a caller. */
#define NEAR_FRAME_BYTES 16384
#define SPINS 256
#define NAP_NS 20000
#define MAX_WAIT_NS 2000000000

_Static_assert(sizeof(struct call) == CALL_SIZE &&
		       offsetof(struct call, return_address) == CALL_RETURN_ADDRESS &&
		       offsetof(struct call, unwinds_to) == CALL_UNWINDS_TO,
	       "the assembly knows these");

/* The facts of this object have been read, for this stub and thread. */
struct seen {
	uint64_t object;
	uint32_t stub_and_epoch;
	uint32_t thread;
};

/* A call, as a stub has got it. */
struct entry {
	const struct bypass *offer;
	uint32_t stub;
	const uint64_t *arguments;
	uint64_t frame;
	uintptr_t return_address;
};

struct stubs stubs;
static uint64_t name_lost_ns;
/* A word of an entry that its return needs, by the frame. It is 0 once another has its place. */
static __thread struct {
	uint64_t frame;
	uint64_t word;
} kept[KEPT_WORDS] __attribute__((tls_model("initial-exec")));

static uint32_t holder; /* the thread that may use the rest */
static struct ring ring;

static bool wants_new_ring;
static struct seen seen[1 << SEEN_BITS] __attribute__((aligned(64)));
static union long_message whole;
struct call bypass_call_table[MAX_CALLS];

static bool try_lock(void)
{
	uint32_t nobody = 0;

	return __atomic_compare_exchange_n(&holder, &nobody, agent_thread(), false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static void unlock(void)
{
	__atomic_store_n(&holder, 0, __ATOMIC_RELEASE);
}

/*
 * False in a signal's handler that has interrupted the holder. If such a handler never returns, the
 * lock is never free again, and that costs one wait.
 */
static bool lock(void)
{
	static bool is_stuck;
	uint64_t limit = 0;

	for (uint32_t spins = 0; !try_lock(); spins++) {
		if (__atomic_load_n(&holder, __ATOMIC_RELAXED) == agent_thread() || is_stuck) {
			bypass_add_flags(CHANNEL_LOST_WITH_ROOM);
			return false;
		}
		cpu_relax();
		if (spins < SPINS)
			continue;
		limit = limit ?: agent_now() + MAX_WAIT_NS;
		is_stuck = agent_now() > limit;
		/* The holder may have a lower priority. The wrapper is a point of cancellation. */
		if (!stubs.is_sandboxed)
			syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0,
				&(struct timespec){ 0, NAP_NS }, NULL);
	}
	if (is_stuck)
		is_stuck = false;
	return true;
}

/* By thread, because another's uprobe may not have fired yet. */
static struct seen seen_now(const struct entry *entry)
{
	uint64_t epoch = __atomic_load_n(&stubs.destroyed, __ATOMIC_RELAXED) +
			 bypass_mix(0, stubs.gate->facts_lost_ns);

	return (struct seen){ entry->arguments[entry->offer->argument],
			      (uint32_t)epoch * MAX_STUBS + entry->stub, agent_thread() };
}

/* Notes it too. Each object can be in any place of one cache line, where the oldest makes room. */
static bool has_seen(const struct entry *entry)
{
	const struct seen now = seen_now(entry);
	struct seen *line = &seen[bypass_mix(now.object, now.thread) >> (64 - SEEN_BITS) & ~3],
		    last = now;

	if (!((stubs.runtimes_with_destructor & ~stubs.runtimes_missing_destructor) >>
		      entry->offer->runtime &
	      1))
		return false;
	for (int i = 0; i < 4; i++) {
		if (line[i].object == now.object && line[i].thread == now.thread &&
		    line[i].stub_and_epoch == now.stub_and_epoch)
			return true;
	}
	for (int i = 0; i < 4; i++) {
		struct seen older = line[i];

		line[i] = last;
		last = older;
	}
	return false;
}

static __always_inline bool send_timed(struct message *message, size_t words)
{
	if (!ring_send(&ring, message, words))
		return false;
	ring_time(&ring, message->time);
	return true;
}

static bool send_hit(const struct entry *entry)
{
	struct message message;

	message.type = MESSAGE_HIT;
	message.site = entry->offer->site;
	message.hit.object = entry->arguments[entry->offer->argument];
	message.hit.frame = entry->frame;
	message.time = agent_now();
	return send_timed(&message, HIT_WORDS);
}

enum verdict {
	COUNTS,
	IS_IGNORED,
	IS_UNKNOWN,
};

/* This is all that a stub reads of the program's without the kernel. */
static __always_inline enum verdict judge(const struct entry *entry)
{
	const struct bypass_guard *guard = &entry->offer->guard;
	uint64_t address = entry->arguments[guard->argument];

	if (entry->offer->is_layer && stubs.gate->skips_layers)
		return IS_IGNORED;
	if (!guard->type)
		return COUNTS;
	if (address - entry->frame >= NEAR_FRAME_BYTES || address % sizeof(int32_t))
		return IS_UNKNOWN;
	return cut_to_type(*(const int32_t *)address, guard->type) == guard->value ? COUNTS :
										     IS_IGNORED;
}

/* Two processes that find themselves on one ring both go back to the uprobes. */
static bool may_send(void)
{
	if (!ring.header || !ring.header->is_accepted)
		return false;
	if (ring_is_shared(&ring))
		ring.header->is_accepted = false;
	return ring.header->is_accepted;
}

/* False if the call has to take the trap. Nobody waits here. */
static bool spares_trap(const struct entry *entry)
{
	enum verdict verdict = judge(entry);
	bool sent;

	if (verdict != COUNTS || !try_lock())
		return verdict == IS_IGNORED;
	sent = may_send() && (entry->offer->kind == BYPASS_PLAIN || has_seen(entry)) &&
	       send_hit(entry);
	unlock();
	return sent;
}

static void count_loss(const struct bypass *offer)
{
	struct channel_header *header = __atomic_load_n(&ring.header, __ATOMIC_RELAXED);

	if (stubs.gate->bypasses.rules[offer->rule].gives_a_name)
		__atomic_store_n(&name_lost_ns, agent_now(), __ATOMIC_RELAXED);
	if (offer->kind == BYPASS_WITH_FACTS)
		__atomic_fetch_add(&stubs.destroyed, 1, __ATOMIC_RELAXED);
	if (header)
		__atomic_fetch_add(&header->lost, 1, __ATOMIC_RELEASE);
}

static void open_ring(void)
{
	ring_open(&ring, CHANNEL_LAYERS, 0);
	stubs.is_sandboxed |= ring.header && ring.header->is_sandboxed;
}

void bypass_add_flags(enum channel_flags flags)
{
	if (ring.header && ~ring.header->flags & flags)
		__atomic_fetch_or(&ring.header->flags, flags, __ATOMIC_RELAXED);
}

/* With no uprobes to go back to, a child takes a ring of its own, at its first call. */
static bool has_own_ring(void)
{
	if (wants_new_ring || (ring.header && ring.header->is_accepted && ring_is_shared(&ring))) {
		wants_new_ring = false;
		ring_blank(&ring);
		open_ring();
		__atomic_fetch_add(&stubs.destroyed, 1, __ATOMIC_RELAXED);
	}
	return ring.header && ring.header->is_accepted;
}

static uintptr_t code_of(const struct call *call)
{
	return (uintptr_t)bypass_calls + (size_t)STUB_SIZE * (call - bypass_call_table);
}

/* NULL if there is no room. */
static const struct call *find_call(const struct entry *entry)
{
	const struct call wanted = { stubs.all[entry->stub].function, entry->return_address,
				     entry->stub };
	size_t first = bypass_mix(wanted.function, wanted.return_address);

	for (size_t i = 0; i < MAX_CALLS; i++) {
		struct call *call = &bypass_call_table[(first + i) % MAX_CALLS];

		if (!call->function)
			*call = wanted;
		if (call->function == wanted.function &&
		    call->return_address == wanted.return_address && call->stub == wanted.stub)
			return call;
	}
	bypass_add_flags(CHANNEL_LOST_WITH_ROOM);
	return NULL;
}

static struct message *begin_whole(uint16_t site, uint64_t frame, uintptr_t return_address)
{
	struct message *message = &whole.message;

	message->type = MESSAGE_WHOLE_HIT;
	message->site = site;
	message->whole.frame = frame;
	message->whole.return_address = return_address;
	message->whole.name_lost_ns = __atomic_load_n(&name_lost_ns, __ATOMIC_RELAXED);
	message->whole.facts_size = message->whole.has_old_facts = 0;
	bypass_begin_reading();
	return message;
}

static bool send_whole(struct message *message, uint64_t time, uint64_t since_ns)
{
	message->time = time;
	message->whole.reading_ns = time - since_ns;
	return send_timed(message, WHOLE_HIT_WORDS(message->whole.facts_size));
}

/* Its time is taken last, so that a call does not last as long as the reading of its facts. */
static enum verdict send_entry(const struct entry *entry, uintptr_t return_address,
			       bool has_old_facts)
{
	const struct bypasses *offers = &stubs.gate->bypasses;
	const struct bypass_rule *rule = &offers->rules[entry->offer->rule];
	struct message *message = begin_whole(entry->offer->site, entry->frame, return_address);
	uint64_t registers[REG_STACK + 1], since_ns = agent_now();

	for (int i = 0; i < REG_STACK; i++)
		registers[i] = entry->arguments[i];
	registers[REG_STACK] = entry->frame;

	message->whole.has_old_facts = has_old_facts;
	if (rule->program && !has_old_facts &&
	    !bypass_read_facts(message, offers->ops, rule->program, registers))
		return IS_IGNORED;
	for (int i = 0; i < HIT_VALUES; i++)
		message->whole.values[i] = bypass_follow(&rule->at_entry[i], registers);
	if (rule->keeps)
		kept[entry->frame / 16 % KEPT_WORDS] =
			(typeof(*kept)){ entry->frame, entry->arguments[REG_STACK] };
	return send_whole(message, agent_now(), since_ns) ? COUNTS : IS_UNKNOWN;
}

/*
 * A function that another has jumped to ends with that one. The recorder can tell, because the
 * return address that it is told of is always the one that the function has.
 */
static enum verdict take_call(const struct entry *entry, bool is_judged, const struct call **call)
{
	const struct bypass *offer = entry->offer;
	bool is_jump = entry->return_address - (uintptr_t)bypass_calls < STUB_SIZE * MAX_CALLS;
	bool has_old_facts;

	if (!has_own_ring())
		return IS_UNKNOWN;
	has_old_facts = offer->kind == BYPASS_WITH_FACTS && is_judged && has_seen(entry);
	if (!offer->return_site && (offer->kind == BYPASS_PLAIN || has_old_facts))
		return send_hit(entry) ? COUNTS : IS_UNKNOWN;
	if (!offer->return_site || is_jump)
		return send_entry(entry, entry->return_address, has_old_facts);
	*call = find_call(entry);
	return *call ? send_entry(entry, code_of(*call) + bypass_return_offset, has_old_facts) :
		       IS_UNKNOWN;
}

/* NULL unless the stub is to call the function. */
static __attribute__((noinline)) const struct call *enter_alone(const struct entry *entry)
{
	enum verdict verdict = judge(entry);
	const struct call *call = NULL;
	int saved_errno = errno;

	if (verdict == IS_IGNORED)
		return NULL;
	if (lock()) {
		verdict = take_call(entry, verdict == COUNTS, &call);
		if (stubs.has_missed_facts)
			bypass_add_flags(CHANNEL_MISSED_FACTS);
		unlock();
	} else {
		verdict = IS_UNKNOWN;
	}
	if (verdict == IS_UNKNOWN)
		count_loss(entry->offer);
	errno = saved_errno;
	return verdict == COUNTS ? call : NULL;
}

/* NULL if nobody wants its calls. */
static const struct bypass *offer_of(uint32_t number)
{
	const struct bypass *offer = __atomic_load_n(&stubs.all[number].offer, __ATOMIC_ACQUIRE);

	return offer && gate_has_recorder(stubs.gate) ? offer : NULL;
}

struct route bypass_enter(uint32_t number, const uint64_t *arguments, uint64_t frame,
			  uintptr_t return_address)
{
	struct entry entry = { NULL, number, arguments, frame, return_address };
	const struct call *call;
	uintptr_t function;

	/* The caller has read its slot with a plain load, and a jump orders no later one. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (number >= FIRST_DOOR_STUB)
		return (struct route){ door_enter(number - FIRST_DOOR_STUB) };
	function = stubs.all[number].function;
	entry.offer = offer_of(number);
	if (!entry.offer) {
		agent_attend();
	} else if (entry.offer->kind == BYPASS_DESTRUCTOR) {
		__atomic_fetch_add(&stubs.destroyed, 1, __ATOMIC_RELAXED);
	} else if (entry.offer->kind == BYPASS_SANDBOX) {
		if ((int)*arguments == PR_SET_NO_NEW_PRIVS || (int)*arguments == PR_SET_SECCOMP)
			stubs.is_sandboxed = true;
	} else if (stubs.gate->has_no_uprobes) {
		call = enter_alone(&entry);
		if (call)
			return (struct route){ (uintptr_t)bypass_call, code_of(call) };
	} else if (spares_trap(&entry)) {
		return (struct route){ (uintptr_t)bypass_pushes +
					       (size_t)STUB_SIZE * entry.offer->pushed,
				       function + entry.offer->skipped };
	}
	return (struct route){ function };
}

static bool send_return(const struct bypass *offer, const struct call *call, uint64_t result,
			uint64_t frame, uint64_t time)
{
	const struct bypass_rule *rule = &stubs.gate->bypasses.rules[offer->rule];
	const typeof(*kept) *own = &kept[frame / 16 % KEPT_WORDS];
	const uint64_t registers[] = {
		[STUB_RESULT] = result, [STUB_KEPT] = own->frame == frame ? own->word : 0
	};
	struct message *message =
		begin_whole(offer->return_site, frame, code_of(call) + bypass_return_offset);

	for (int i = 0; i < HIT_VALUES; i++)
		message->whole.values[i] = bypass_follow(&rule->at_exit[i], registers);
	return send_whole(message, time, time);
}

void bypass_leave(const struct call *call, uint64_t result, uint64_t frame)
{
	const struct bypass *offer = offer_of(call->stub);
	int saved_errno = errno;
	bool sent = false;
	uint64_t time;

	if (!offer || !offer->return_site)
		return;
	time = agent_now();
	if (lock()) {
		sent = has_own_ring() && send_return(offer, call, result, frame, time);
		unlock();
	}
	if (!sent)
		count_loss(offer);
	errno = saved_errno;
}

/* Where there are uprobes a child takes those, which saves it the cost of a channel. */
static void forked(void)
{
	bool had_ring = ring.header || wants_new_ring;

	/* A signal's handler can fork, and then return into a stub. A filter may punish munmap().
	 */
	if (__atomic_load_n(&holder, __ATOMIC_RELAXED))
		ring_blank(&ring);
	else if (stubs.is_sandboxed)
		ring_abandon(&ring);
	else
		ring_forget(&ring);
	unlock();
	wants_new_ring = had_ring && stubs.gate->has_no_uprobes;
}

bool bypass_open_channel(void)
{
	static bool follows_forks;
	static const struct gate_page *opened_for;
	bool is_open;

	follows_forks = follows_forks || agent_at_fork(forked);
	if (!follows_forks || !lock())
		return false;
	if (opened_for != stubs.gate)
		open_ring();
	opened_for = stubs.gate;

	is_open = ring.header || wants_new_ring;
	unlock();
	return is_open;
}

void bypass_close_channel(void)
{
	if (!lock())
		return;
	ring_blank(&ring);
	wants_new_ring = false;

	unlock();
}
