// SPDX-License-Identifier: BSD-2-Clause
/* Two mappings of one file share its pages. Those of a copy do not, even if it is a reflink. */
#include "probe/same_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define FRAME_MASK ((UINT64_C(1) << 55) - 1)

/* 0 if it is not known. */
static u64 frame_at(int pagemap, const void *page)
{
	u64 entry = 0;

	return pread(pagemap, &entry, sizeof(entry),
		     (off_t)((uintptr_t)page / getpagesize() * sizeof(entry))) > 0 &&
			       entry & PAGE_IS_PRESENT ?
		       entry & FRAME_MASK :
		       0;
}

/* The kernel reads the page in, so that a truncated file raises no SIGBUS. */
static void *map_first_page(int fd)
{
	return mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_POPULATE | MAP_LOCKED, fd, 0);
}

bool is_same_file(int one, int other)
{
	void *pages[] = { map_first_page(one), map_first_page(other) };
	int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	u64 frame = frame_at(pagemap, pages[0]);
	bool is_same = frame && frame == frame_at(pagemap, pages[1]);

	close(pagemap);
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
		munmap(pages[i], 1);
	return is_same;
}
