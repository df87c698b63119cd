// SPDX-License-Identifier: BSD-2-Clause
/*
 * The log's times are the scheduler's clock, which no system call reads. It starts at another
 * moment than CLOCK_BOOTTIME, drifts from it and may stop in a suspend. But perf stamps its records
 * with it unless told otherwise, so a record that is made on purpose gives the difference.
 */
#include "record/kernel_log.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "util/perf_event.h"

#define KMSG "/dev/kmsg"
/* A read with less room than the kernel's longest record fails. */
#define MAX_RECORD 8192
#define COMPARISONS 4
#define COMPARISON_LASTS_NS (100 * NSEC_PER_MSEC)

struct kernel_log {
	int fd;
	int clock_fd;
	struct perf_event_mmap_page *clock_page; /* and one of records */
	u64 since_ns;
	u64 compared_ns;
	u64 offset_ns; /* modulo 2^64 */
	u64 next_sequence;
};

static bool anyone_may_read(void)
{
	char *restricted = read_file(NULL, "/proc/sys/kernel/dmesg_restrict");
	struct stat status;
	bool may = restricted && *restricted == '0' && !stat(KMSG, &status) &&
		   status.st_mode & S_IROTH;

	free(restricted);
	return may;
}

static bool open_clock(struct kernel_log *log)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = PERF_SAMPLE_TIME,
					.sample_id_all = true,
					.comm = true,
					.exclude_kernel = true };
	void *page;

	log->clock_fd = perf_open(&attr, 0, -1);
	if (log->clock_fd < 0)
		return false;
	/* The kernel overwrites a buffer that is mapped to be read only, so it never fills. */
	page = mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ, MAP_SHARED, log->clock_fd, 0);
	log->clock_page = page == MAP_FAILED ? NULL : page;
	return log->clock_page;
}

struct kernel_log *kernel_log_open(u64 since_ns, uid_t reader, char **why_not)
{
	struct kernel_log *log;

	if (reader && !anyone_may_read()) {
		*why_not = xasprintf(
			"The kernel log is left out, because the capture belongs to user %u, who may not read that. 'sudo env -u SUDO_UID inftrace record' makes a capture that is root's; or set kernel.dmesg_restrict to 0.",
			reader);
		return NULL;
	}
	log = xcalloc(1, sizeof(*log));
	*log = (struct kernel_log){ open(KMSG, O_RDONLY | O_NONBLOCK | O_CLOEXEC), -1,
				    .since_ns = since_ns };
	if (log->fd >= 0 && open_clock(log))
		return log;
	*why_not = xasprintf("The kernel log is missing: cannot open %s: %m.",
			     log->fd < 0 ? KMSG : "the perf event that gives its clock");
	kernel_log_free(log);
	return NULL;
}

void kernel_log_free(struct kernel_log *log)
{
	if (!log)
		return;
	if (log->clock_page)
		munmap(log->clock_page, 2 * (size_t)getpagesize());
	if (log->clock_fd >= 0)
		close(log->clock_fd);
	if (log->fd >= 0)
		close(log->fd);
	free(log);
}

/* Taking the name that it has makes a record, whose last word is the time. */
static void compare_clocks(struct kernel_log *log)
{
	const u64 *words = (const u64 *)((const u8 *)log->clock_page + getpagesize());
	u64 narrowest = UINT64_MAX;
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	for (int i = 0; i < COMPARISONS; i++) {
		u64 before = now_ns(), head;

		prctl(PR_SET_NAME, name);
		log->compared_ns = now_ns();
		head = __atomic_load_n(&log->clock_page->data_head, __ATOMIC_ACQUIRE);
		if (log->compared_ns - before >= narrowest)
			continue;
		narrowest = log->compared_ns - before;
		log->offset_ns = before + narrowest / 2 -
				 words[(head - sizeof(u64)) % getpagesize() / sizeof(u64)];
	}
}

/* A record is "PRIORITY,SEQUENCE,MICROSECONDS,...;TEXT", and then lines of properties. */
static bool parse(struct kernel_log *log, char *record, struct incident *line)
{
	char *text = strchr(record, ';');
	u64 priority, sequence, time, skipped;

	if (!text)
		return false;
	priority = strtoull(record, &record, 10);
	sequence = strtoull(record + 1, &record, 10);
	time = strtoull(record + 1, NULL, 10) * NSEC_PER_USEC;
	if (now_ns() - log->compared_ns > COMPARISON_LASTS_NS)
		compare_clocks(log);
	time += log->offset_ns;
	skipped = log->next_sequence ? sequence - log->next_sequence : 0;
	log->next_sequence = sequence + 1;
	if ((s64)(time - log->since_ns) < 0)
		return false;
	*line = (struct incident){ time, INCIDENT_LOG, .level = LOG_PRI(priority),
				   .skipped = skipped,
				   .text = xstrndup(text + 1, strcspn(text + 1, "\n")) };
	return true;
}

bool kernel_log_next(struct kernel_log *log, struct incident *line)
{
	char record[MAX_RECORD + 1];

	for (;;) {
		ssize_t size = read(log->fd, record, MAX_RECORD);

		/* Lines were overwritten before they were read. The next says how many. */
		if (size < 0 && errno == EPIPE)
			continue;
		if (size <= 0)
			return false;
		record[size] = '\0';
		if (parse(log, record, line))
			return true;
	}
}
