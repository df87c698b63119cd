// SPDX-License-Identifier: BSD-2-Clause
/* loop MODEL: generates the same token on one thread until the file "stop" exists. */
#include <llama.h>

#include "../../workloads/workload.h"

int main(int argc, char **argv)
{
	struct llama_context_params running = llama_context_default_params();
	struct llama_context *context;
	struct llama_model *model;

	llama_backend_init();
	model = argc > 1 ? llama_model_load_from_file(argv[1], llama_model_default_params()) : NULL;
	if (!model)
		return 1;
	running.n_ctx = 256;
	running.n_threads = running.n_threads_batch = 1;
	context = llama_init_from_model(model, running);
	touch("ready");
	while (access("stop", F_OK) != 0) {
		long long start = clock_ns();

		if (llama_decode(context, llama_batch_get_one(&(llama_token){ 1 }, 1)) ||
		    !llama_get_logits_ith(context, -1))
			return 1;
		printf("{\"start_ns\": %lld, \"duration_ns\": %lld}\n", start, clock_ns() - start);
		llama_memory_clear(llama_get_memory(context), false);
	}
	return 0;
}
