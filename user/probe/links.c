// SPDX-License-Identifier: BSD-2-Clause
#include "probe/links.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "util/containers.h"
#include "util/perf_event.h"

/* x86 handles these and its timer outside irq_handler_entry. No other has such tracepoints. */
static const char *const vectors[] = { "call_function", "call_function_single", "irq_work",
				       "x86_platform_ipi" };

static bool keep(int **links, int link)
{
	if (link >= 0)
		arrput(*links, link);
	else
		errno = -link;
	return link >= 0;
}

static bool link_tracepoint(int **links, const struct bpf_program *program, const char *name)
{
	return keep(links, bpf_raw_tracepoint_open(name, bpf_program__fd(program)));
}

bool link_namesake(int **links, const struct bpf_program *program)
{
	return link_tracepoint(links, program, bpf_program__name(program));
}

/* The exit first, so that no interrupt seems to go on for ever. */
static bool link_pair(int **links, const char *prefix, const struct bpf_program *at_entry,
		      const struct bpf_program *at_exit)
{
	char entry[64], exit[64];

	snprintf(entry, sizeof(entry), "%s_entry", prefix);
	snprintf(exit, sizeof(exit), "%s_exit", prefix);
	return link_tracepoint(links, at_exit, exit) && link_tracepoint(links, at_entry, entry);
}

bool link_interrupts(int **links, const struct interrupt_programs *programs)
{
	link_pair(links, "local_timer", programs->timer_entry, programs->hard_exit);
	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++)
		link_pair(links, vectors[i], programs->other_entry, programs->hard_exit);
	return link_pair(links, "irq_handler", programs->device_entry, programs->hard_exit) &&
	       link_pair(links, "softirq", programs->soft_entry, programs->soft_exit);
}

bool link_perf_event(int **links, const struct bpf_program *program, struct perf_event_attr *attr,
		     int cpu, u64 cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int link, event = perf_open(attr, -1, cpu);

	if (event < 0)
		return false;
	link = bpf_link_create(bpf_program__fd(program), event, BPF_PERF_EVENT, &options);
	close(event);
	return keep(links, link);
}

void links_close(int *links)
{
	array_for_each(link, links)
		close(*link);
	arrfree(links);
}
