// SPDX-License-Identifier: BSD-2-Clause
/* An entry is the distance back to its key's previous one or 0, its size, and its bytes. */
#include "analysis/journal.h"

#include "capture/fields.h"

#define BLOCK_BYTES (UINT64_C(2) * CAPTURE_MAX_PAYLOAD)

struct journal_block {
	size_t used;
	u8 bytes[BLOCK_BYTES];
};

static u64 start_of(const struct journal *journal)
{
	return journal->first_block * BLOCK_BYTES;
}

u64 journal_end(const struct journal *journal)
{
	if (!journal->blocks)
		return 0;
	return start_of(journal) + (arrlenu(journal->blocks) - 1) * BLOCK_BYTES +
	       arrlast(journal->blocks)->used;
}

bool journal_reaches(const struct journal *journal, u64 position)
{
	return position >= start_of(journal);
}

u8 *journal_add(struct journal *journal, u64 key, size_t size)
{
	ptrdiff_t known = hmgeti(journal->latest, key);
	struct journal_block *block = journal->blocks ? arrlast(journal->blocks) : NULL;
	u64 next;
	u8 *at;

	if (!block || block->used + size + MAX_VARINT + MAX_VARINT >= BLOCK_BYTES) {
		block = xmalloc(sizeof(*block));
		block->used = 0;
		arrput(journal->blocks, block);
	}
	next = journal_end(journal) + 1;
	at = block->bytes + block->used;
	put_number(&at, known < 0 ? 0 : next - journal->latest[known].value);
	put_number(&at, size);
	block->used = at + size - block->bytes;
	if (known < 0)
		hmput(journal->latest, key, next);
	else
		journal->latest[known].value = next;
	return at;
}

/* From @position to the end of its block. */
static struct fields entries_at(const struct journal *journal, u64 position)
{
	const struct journal_block *block =
		journal->blocks[position / BLOCK_BYTES - journal->first_block];

	return (struct fields){ block->bytes + position % BLOCK_BYTES, block->bytes + block->used };
}

static struct fields next_entry(struct fields *entries)
{
	get_number(entries);
	return get_bytes(entries, get_number(entries));
}

static void replay_all(struct journal *journal, u64 from, journal_visitor *visit, void *context)
{
	for (; from < journal_end(journal); from += BLOCK_BYTES - from % BLOCK_BYTES) {
		for (struct fields entries = entries_at(journal, from); entries.at < entries.end;)
			visit(context, next_entry(&entries));
	}
}

static int compare_descending(const void *left, const void *right)
{
	return COMPARE(*(const u64 *)right, *(const u64 *)left);
}

/* Returns whether it found any. */
static bool find_entries(struct journal *journal, u64 from, u64 key)
{
	u64 latest = hmget(journal->latest, key), distance = 1;

	for (u64 next = latest; next > from && distance; next -= distance) {
		struct fields entries = entries_at(journal, next - 1);

		arrput(journal->found, next - 1);
		distance = get_number(&entries);
	}
	return latest > from;
}

void journal_replay(struct journal *journal, u64 from, u64 *keys, journal_visitor *visit,
		    void *context)
{
	size_t chains = 0;

	from = MAX(from, start_of(journal));
	if (!keys) {
		replay_all(journal, from, visit, context);
		return;
	}
	array_sort(keys, compare_descending);
	array_for_each(key, keys)
		chains += (key == keys || *key != key[-1]) && find_entries(journal, from, *key);
	if (chains > 1)
		array_sort(journal->found, compare_descending);
	while (arrlen(journal->found)) {
		struct fields entries = entries_at(journal, arrpop(journal->found));

		visit(context, next_entry(&entries));
	}
}

void journal_forget_before(struct journal *journal, u64 position)
{
	size_t count;

	position = MIN(position, journal_end(journal));
	if (position < start_of(journal) + BLOCK_BYTES)
		return;
	count = position / BLOCK_BYTES - journal->first_block;
	for (size_t i = 0; i < count; i++)
		free(journal->blocks[i]);
	arrdeln(journal->blocks, 0, count);
	journal->first_block += count;
	for (ptrdiff_t i = hmlen(journal->latest) - 1; i >= 0; i--) {
		if (journal->latest[i].value <= start_of(journal))
			(void)hmdel(journal->latest, (u64){ journal->latest[i].key });
	}
}

void journal_release(struct journal *journal)
{
	array_for_each(block, journal->blocks)
		free(*block);
	arrfree(journal->blocks);
	hmfree(journal->latest);
	arrfree(journal->found);
}
