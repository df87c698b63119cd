// SPDX-License-Identifier: BSD-2-Clause
/*
 * Generates from a.gguf, and in some scenarios from b.gguf, with a line of JSON for each decode.
 * PROMPT is the number of tokens in the prompt, CONTEXT the most in all, and THREADS the number
 * that compute.
 */
#include <pthread.h>
#include <sys/wait.h>

#include <llama.h>

#include "../../workloads/workload.h"

enum {
	CONTEXT = 256,
	MAX_NODES = 4096
};

static struct node {
	const struct ggml_tensor *tensor;
	long long start_ns, duration_ns;
} nodes[MAX_NODES];
static int node_count;
static bool mapped = true;

static int setting(const char *name, int otherwise)
{
	const char *value = getenv(name);

	return value ? atoi(value) : otherwise;
}

/* Wanting no node's result leaves the graph whole, so that nodes are still fused. */
static bool list_node(struct ggml_tensor *tensor, bool ask, void *unused)
{
	if (ask && node_count < MAX_NODES)
		nodes[node_count++] = (struct node){ .tensor = tensor };
	return !ask;
}

static bool time_node(struct ggml_tensor *tensor, bool ask, void *unused)
{
	list_node(tensor, ask, NULL);
	if (ask)
		nodes[node_count - 1].start_ns = clock_ns();
	else
		nodes[node_count - 1].duration_ns = clock_ns() - nodes[node_count - 1].start_ns;
	return true;
}

static void print_tensor(const struct ggml_tensor *tensor)
{
	printf("{\"element\":\"%s\",\"shape\":[%ld,%ld,%ld,%ld]}", ggml_type_name(tensor->type),
	       tensor->ne[0], tensor->ne[1], tensor->ne[2], tensor->ne[3]);
}

static void print_node(const struct node *node)
{
	printf("{\"name\":\"%s\",\"type\":\"%s\",\"start_ns\":%lld,\"duration_ns\":%lld,\"out\":",
	       node->tensor->name, ggml_op_name(node->tensor->op), node->start_ns,
	       node->duration_ns);
	print_tensor(node->tensor);
	printf(",\"in\":[");
	for (int i = 0, printed = 0; i < GGML_MAX_SRC; i++) {
		if (node->tensor->src[i]) {
			fputs(printed++ ? "," : "", stdout);
			print_tensor(node->tensor->src[i]);
		}
	}
	printf("]}");
}

static void log_errors(enum ggml_log_level level, const char *text, void *unused)
{
	if (level == GGML_LOG_LEVEL_ERROR)
		fputs(text, stderr);
}

static struct llama_context *open_model(const char *path, ggml_backend_sched_eval_callback watch)
{
	struct llama_model_params loading = llama_model_default_params();
	struct llama_context_params running = llama_context_default_params();
	struct llama_model *model;

	loading.n_gpu_layers = setting("GPU_LAYERS", 0);
	loading.use_mmap = mapped;
	model = llama_model_load_from_file(path, loading);
	if (!model)
		exit(1);
	running.n_ctx = setting("CONTEXT", CONTEXT);
	running.n_threads = running.n_threads_batch = setting("THREADS", 1);
	running.no_perf = false;
	running.cb_eval = watch;
	return llama_init_from_model(model, running);
}

static void close_model(struct llama_context *context)
{
	struct llama_model *model = (struct llama_model *)llama_get_model(context);

	llama_free(context);
	llama_model_free(model);
}

static llama_token likeliest(struct llama_context *context)
{
	int count = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
	const float *logits = llama_get_logits_ith(context, -1);
	llama_token best = 0;

	for (int i = 1; i < count; i++)
		best = logits[i] > logits[best] ? i : best;
	return best;
}

static llama_token decode(struct llama_context *context, llama_token *tokens, int count)
{
	struct llama_perf_context_data counters;
	llama_token next;

	if (llama_decode(context, llama_batch_get_one(tokens, count)))
		exit(1);
	next = likeliest(context);
	counters = llama_perf_context(context);

	flockfile(stdout);
	printf("{\"pid\":%d,\"tid\":%d,\"next\":%d,\"logit\":\"%a\",", getpid(), gettid(), next,
	       llama_get_logits_ith(context, -1)[next]);
	printf("\"prompt\":{\"tokens\":%d,\"ms\":%f},\"generation\":{\"tokens\":%d,\"ms\":%f},",
	       counters.n_p_eval, counters.t_p_eval_ms, counters.n_eval, counters.t_eval_ms);
	printf("\"nodes\":[");
	for (int i = 0; i < node_count; i++) {
		fputs(i ? "," : "", stdout);
		print_node(&nodes[i]);
	}
	node_count = 0;
	printf("]}\n");
	fflush(stdout);
	funlockfile(stdout);
	return next;
}

/* One prompt, and then this many decodes of one token. */
static struct llama_context *generate(struct llama_context *context, int count)
{
	llama_token prompt[CONTEXT], next;

	for (int i = 0; i < CONTEXT; i++)
		prompt[i] = i + 1;
	next = decode(context, prompt, setting("PROMPT", 7));
	while (count--)
		next = decode(context, &next, 1);
	return context;
}

static void plain(int count)
{
	generate(open_model("a.gguf", NULL), count);
}

static void listed(int count)
{
	generate(open_model("a.gguf", list_node), count);
}

static void timed(int count)
{
	generate(open_model("a.gguf", time_node), count);
}

static void reload(int count)
{
	mapped = false;
	close_model(generate(open_model("a.gguf", NULL), count));
	close_model(generate(open_model("b.gguf", NULL), count));
}

static int thread_count;

static void *generate_in_thread(void *context)
{
	return generate(context, thread_count);
}

static void threads(int count)
{
	struct llama_context *a = open_model("a.gguf", NULL), *b = open_model("b.gguf", NULL);
	pthread_t other;

	thread_count = count + 1;
	pthread_create(&other, NULL, generate_in_thread, b);
	generate(a, count);
	pthread_join(other, NULL);
}

static void forked(int count)
{
	struct llama_context *context = open_model("a.gguf", NULL);

	if (fork() == 0)
		generate(context, count);
	else
		wait(NULL);
}

static void waiting(int count)
{
	struct llama_context *a = open_model("a.gguf", NULL), *b = open_model("b.gguf", NULL);

	meet("ready", "go");
	generate(a, count);
	generate(b, count);
}

static void encoding(int count)
{
	struct llama_context *context = open_model("a.gguf", NULL);

	while (count--) {
		if (llama_encode(context, llama_batch_get_one((llama_token[]){ 1, 2, 3, 4, 5 }, 5)))
			exit(1);
	}
}

/* A token that is not in the vocabulary, between two good generations. */
static void failing(int count)
{
	struct llama_context *context = generate(open_model("a.gguf", NULL), count);

	if (!llama_decode(context, llama_batch_get_one(&(llama_token){ 1 << 30 }, 1)))
		exit(1);
	generate(context, count);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "plain", plain },	  { "listed", listed },
		{ "timed", timed },	  { "reload", reload },
		{ "threads", threads },	  { "forked", forked },
		{ "waiting", waiting },	  { "failing", failing },
		{ "encoding", encoding }, { 0 },
	};

	llama_log_set(log_errors, NULL);
	llama_backend_init();
	return run_scenario(scenarios, argc, argv);
}
