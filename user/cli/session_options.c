// SPDX-License-Identifier: BSD-2-Clause
#include "cli/session_options.h"

#include <unistd.h>

#include "util/containers.h"

#define DEFAULT_RING_BYTES (16 << 20)
#define MAX_RING_BYTES (1 << 30)

enum {
	KEY_NO_AGENT = FIRST_LONG_KEY,
	KEY_USER,
	KEY_ENV,
	KEY_RING_SIZE,
	KEY_UPROBES,
	KEY_NO_NPU,
	KEY_AGENT_ONLY,
	KEY_FOLLOW,
	KEY_BUDGET,
};

static const struct argp_option option_list[] = {
	{ "pid", 'p', "PID[,PID...]", 0, "Trace running processes, and those they start" },
	{ "all", 'a', NULL, 0, "Trace the whole system" },
	{ "follow", KEY_FOLLOW, "NAME", 0,
	  "Trace every program of this name that has the agent preloaded, across restarts" },
	{ "duration", 'd', "TIME", 0, "Stop after this long, as in 10s" },
	{ "budget", KEY_BUDGET, "PERCENT", 0,
	  "Time every inference, but layers only as often as this overhead allows, as in 1%" },
	{ "no-npu", KEY_NO_NPU, NULL, 0, "Leave an NPU's usual counters closed" },
	{ "no-agent", KEY_NO_AGENT, NULL, 0,
	  "Load nothing into CMD; first inferences may then be missed" },
	{ "agent-only", KEY_AGENT_ONLY, NULL, 0,
	  "Use no uprobes or BPF, as happens by itself where there are none" },
	{ "user", KEY_USER, "NAME", 0, "Run CMD as this user, and not as whoever called sudo" },
	{ "env", KEY_ENV, "NAME=VALUE", 0, "Set this for CMD alone" },
	{ "ring-size", KEY_RING_SIZE, "SIZE", 0, "The kernel's buffer for events (16M)" },
	{ "uprobes", KEY_UPROBES, "KIND", 0, "auto (the default), multi or perf" },
	{},
};

static u32 parse_ring_size(struct argp_state *state, const char *text)
{
	u64 wanted = parse_size(state, "--ring-size", text);
	u32 bytes = getpagesize();

	if (wanted > MAX_RING_BYTES)
		argp_error(state, "--ring-size is at most 1G");
	while (bytes < wanted)
		bytes *= 2;
	return bytes;
}

static void check_target(struct argp_state *state, const struct session_options *options)
{
	if (options->pids && (options->command || options->whole_system))
		argp_error(state, "-p goes with neither a command nor -a; -d sets a time limit");
	if (options->follows &&
	    (options->command || options->pids || options->whole_system || options->no_agent))
		argp_error(state, "--follow goes with none of a command, -p, -a and --no-agent");
	if (!options->command && (options->user || options->assignments))
		argp_error(state, "--user and --env need a command");
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	static const char *const kinds[NR_UPROBE_KINDS] = { "auto", "multi", "perf" };
	struct session_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->rules;
		options->ring_bytes = DEFAULT_RING_BYTES;
		break;
	case 'p':
		for (char *word; (word = strsep(&arg, ","));) {
			u32 pid = parse_pid(state, word);

			if (!array_contains(options->pids, pid))
				arrput(options->pids, pid);
		}
		break;
	case 'a':
		options->whole_system = true;
		break;
	case 'd':
		options->duration_ns = parse_duration(state, "-d", arg);
		break;
	case KEY_BUDGET:
		options->sources.budget_percent = parse_percent(state, "--budget", arg);
		if (options->sources.budget_percent <= 0 || options->sources.budget_percent > 100)
			argp_error(state, "--budget is above 0%% and at most 100%%, not '%s'", arg);
		break;
	case KEY_NO_NPU:
		options->sources.no_npu = true;
		break;
	case KEY_NO_AGENT:
		options->no_agent = true;
		break;
	case KEY_AGENT_ONLY:
		options->rules.agent_only = true;
		break;
	case KEY_FOLLOW:
		if (!*arg || strchr(arg, '/'))
			argp_error(
				state,
				"--follow takes the name of a program or script, without its folder");
		options->follows = arg;
		break;
	case KEY_USER:
		options->user = arg;
		break;
	case KEY_ENV:
		if (!strchr(arg, '=') || *arg == '=')
			argp_error(state, "--env takes NAME=VALUE, not '%s'", arg);
		arrput(options->assignments, arg);
		break;
	case KEY_RING_SIZE:
		options->ring_bytes = parse_ring_size(state, arg);
		break;
	case KEY_UPROBES:
		options->uprobe_kind =
			parse_choice(state, "--uprobes", arg, kinds, ARRAY_SIZE(kinds));
		break;
	case ARGP_KEY_ARG:
		options->command = &state->argv[state->next - 1];
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		check_target(state, options);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_child children[] = { { &rules_argp }, {} };

const struct argp session_argp = { option_list, parse_option, .children = children };

void session_options_release(struct session_options *options)
{
	rules_release(&options->rules);
	arrfree(options->pids);
	arrfree(options->sources.counters);
	arrfree(options->sources.tracepoints);
	arrfree(options->sources.devices);
	arrfree(options->sources.kernel_functions);
	arrfree(options->assignments);
}
