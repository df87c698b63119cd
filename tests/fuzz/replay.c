// SPDX-License-Identifier: BSD-2-Clause
/* Runs a fuzzer's seeds and past findings once each, as a unit test. INPUTS has their names. */
#include <fcntl.h>
#include <sys/resource.h>

#include "fuzz.h"

/* Some findings were inputs that took for ever, or all memory. */
#define MAX_CPU_SECONDS 60

const char *limit_memory(void) __asm__("__asan_default_options");
const char *limit_memory(void)
{
	return "hard_rss_limit_mb=1024";
}

int main(void)
{
	int results = dup(STDOUT_FILENO);
	char **paths = buildargv(INPUTS);

	is_replay = true;
	setrlimit(RLIMIT_CPU, &(struct rlimit){ MAX_CPU_SECONDS, MAX_CPU_SECONDS });
	dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
	for (char **path = paths; *path; path++) {
		size_t size;
		char *data = read_file(&size, "%s", *path);

		say("replaying %s", *path);
		require(data, "the input can be read");
		LLVMFuzzerTestOneInput((u8 *)data, size);
		free(data);
	}
	dprintf(results, "ok - %s, on %d inputs\n", program_invocation_short_name,
		countargv(paths));
	freeargv(paths);
	return 0;
}
