// SPDX-License-Identifier: BSD-2-Clause
#include "probe/file_offsets.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "probe/own_ids.h"

#define WORD sizeof(u64)
#define MAX_TASK_BYTES 16384
#define MAX_DESCRIPTORS (1U << 30)
#define EVENTFD_NAME "[eventfd]"

enum witness {
	NULL_DEVICE,
	NULL_AGAIN,
	ZERO_DEVICE,
	ANONYMOUS,
	NR_WITNESSES,
};

struct block {
	u64 address;
	union {
		u64 words[PEEK_WORDS];
		u32 halves[2 * PEEK_WORDS];
		struct descriptor_table table;
	};
};

struct search {
	struct file_offsets *offsets;
	kernel_peeker *peek;
	void *context;
	int fds[NR_WITNESSES];
	struct block files[NR_WITNESSES];
};

/* Zeroed, unless @address is one in the kernel's half. */
static struct block block_at(const struct search *search, u64 address)
{
	struct block block = { address };

	if (address >> 63 && address % WORD == 0)
		search->peek(search->context, address, block.words);
	return block;
}

static bool has_number(const struct block *inode, size_t half, int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (u16)inode->words[0] == status.st_mode &&
	       inode->halves[half] == kernel_device_number(status.st_rdev);
}

static bool find_inode(struct search *search)
{
	for (size_t i = 0; i < PEEK_WORDS; i++) {
		struct block null = block_at(search, search->files[NULL_DEVICE].words[i]);
		struct block zero = block_at(search, search->files[ZERO_DEVICE].words[i]);

		for (size_t half = 0; S_ISCHR((u16)null.words[0]) && half < ARRAY_SIZE(null.halves);
		     half++) {
			if (!has_number(&null, half, search->fds[NULL_DEVICE]) ||
			    !has_number(&zero, half, search->fds[ZERO_DEVICE]))
				continue;
			search->offsets->file_inode = i * WORD;
			search->offsets->inode_number = half * sizeof(u32);
			search->offsets->anonymous_inode = search->files[ANONYMOUS].words[i];
			return true;
		}
	}
	return false;
}

/* A dentry holds a short name itself, and points to that. */
static bool find_name(struct search *search)
{
	for (size_t i = 0; i < PEEK_WORDS; i++) {
		struct block dentry = block_at(search, search->files[ANONYMOUS].words[i]);

		for (size_t word = 0; word < PEEK_WORDS; word++) {
			u64 at = dentry.words[word] - dentry.address;

			if (at > sizeof(dentry.words) - sizeof(EVENTFD_NAME) ||
			    memcmp((char *)dentry.words + at, EVENTFD_NAME, sizeof(EVENTFD_NAME)) !=
				    0)
				continue;
			search->offsets->file_dentry = i * WORD;
			search->offsets->dentry_name = word * WORD;
			return true;
		}
	}
	return false;
}

static bool is_own_table(struct search *search, u64 address)
{
	struct descriptor_table table = block_at(search, address).table;
	u64 files[NR_WITNESSES];

	if (!table.count || table.count % 64 || table.count > MAX_DESCRIPTORS)
		return false;
	for (int i = 0; i < NR_WITNESSES; i++) {
		if ((u32)search->fds[i] >= table.count)
			return false;
		files[i] = block_at(search, table.files + search->fds[i] * WORD).words[0];
	}
	if (files[NULL_DEVICE] != files[NULL_AGAIN] || files[NULL_DEVICE] == files[ZERO_DEVICE])
		return false;
	for (int i = 0; i < NR_WITNESSES; i++)
		search->files[i] = block_at(search, files[i]);
	return find_inode(search) && find_name(search);
}

/* The task's files come soon after its name. Starting there, few other pointers are followed. */
static bool find_table(struct search *search, u64 task, u64 name_offset)
{
	struct block after_name = block_at(search, task + name_offset);

	for (size_t i = 0; i < PEEK_WORDS; i++) {
		struct block files = block_at(search, after_name.words[i]);

		for (size_t word = 0; word < PEEK_WORDS; word++) {
			if (!is_own_table(search, files.words[word]))
				continue;
			search->offsets->task_files = name_offset + i * WORD;
			search->offsets->files_table = word * WORD;
			return true;
		}
	}
	return false;
}

static bool search_task(struct search *search)
{
	struct block block;
	char name[16] = "";
	u64 task = search->peek(search->context, 0, block.words);

	prctl(PR_GET_NAME, name);
	/* Blocks overlap by a word, so that one of them has the whole name. */
	for (u64 at = 0; task && at < MAX_TASK_BYTES; at += sizeof(block.words) - WORD) {
		block = block_at(search, task + at);
		for (size_t i = 0; i + 1 < PEEK_WORDS; i++) {
			if (strncmp((char *)&block.words[i], name, sizeof(name)) == 0)
				return find_table(search, task, at + i * WORD);
		}
	}
	return false;
}

bool file_offsets_find(struct file_offsets *offsets, kernel_peeker *peek, void *context)
{
	struct search search = { offsets, peek, context };
	bool found;

	search.fds[NULL_DEVICE] = open("/dev/null", O_RDONLY | O_CLOEXEC);
	search.fds[NULL_AGAIN] = fcntl(search.fds[NULL_DEVICE], F_DUPFD_CLOEXEC, 0);
	search.fds[ZERO_DEVICE] = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	search.fds[ANONYMOUS] = eventfd(0, EFD_CLOEXEC);
	found = search_task(&search);
	for (int i = 0; i < NR_WITNESSES; i++)
		close(search.fds[i]);
	return found;
}
