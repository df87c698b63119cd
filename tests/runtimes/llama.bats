#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# The real llama.cpp, found with no options. LLAMA_MODEL names a GGUF file to use instead of ours.
# shellcheck disable=SC2016,SC2154
load ../helpers

LLAMA=$BUILD/runtimes/llama
export OPENBLAS_NUM_THREADS=1 GGML_DISABLE_VULKAN=1

# From the nodes that cb_eval was told of to the layers that they should give.
NODES='def is_work: (.type | IN("VIEW", "RESHAPE", "PERMUTE", "TRANSPOSE") | not);
	def work: .nodes | map(select(is_work));
	def fuse: reduce .[] as $node ([];
		if .[-1].type == "RMS_NORM" and $node.type == "MUL"
		then .[-1] = $node + {type: "RMS_NORM+MUL", in: [.[-1].in[0], $node.in[1]]}
		else . + [$node] end);
	def as_layer: {name, type, inputs: (.in | map(.shape)), input_types: (.in | map(.element)),
		outputs: [.out.shape], output_types: [.out.element]};
	def details: {name, type, inputs, input_types, outputs, output_types};
	def median: sort | .[length / 2 | floor];'

with_models() {
	cp "${LLAMA_MODEL:-$LLAMA/llama.gguf}" a.gguf
	cp "$LLAMA/llama.gguf" b.gguf
}

# record_app SCENARIO COUNT: the program's own account goes to own.json.
record_app() {
	with_models
	record -q -- "$LLAMA/app" "$@" > own.json
}

# A jq filter on the inferences, in which $own is that account.
beside_own() {
	inferences "$NODES $1" --slurpfile own own.json
}

layers_are_the_graph() {
	diff <(jq -c "$NODES"'work | fuse[] | as_layer' own.json) \
		<(beside_own '.[].layers[] | select(is_work) | details')
}

@test "each decode is an inference, with its tokens and phase, and gives the same logits" {
	record_app plain 3
	is "4 ok" "$(statuses)"
	is '[["prompt",7],["generation",1],["generation",1],["generation",1]]' \
		"$(inferences 'map([.phase, .tokens])')"
	is '[["llama.cpp","a.gguf"]]' "$(inferences 'map([.runtime, .model]) | unique')"
	is '[]' "$(report .notes)"
	is "$("$LLAMA/app" plain 3 | jq -c '[.next, .logit]')" "$(jq -c '[.next, .logit]' own.json)"
}

@test "layers are the graph's nodes, with operators, shapes and data types" {
	record_app listed 2
	layers_are_the_graph
	is true "$(inferences 'all(.layers | length > 30 and any(.type == "RMS_NORM+MUL"))')"
	is '["CPU"]' "$(inferences 'map(.layers[].backend) | unique')"
	is true "$(inferences 'all(.[].layers[]; .duration_ns > 0)')"
}

@test "a node is one layer, however many threads compute it" {
	OMP_WAIT_POLICY=passive THREADS=3 record_app listed 1
	layers_are_the_graph
	is '[]' "$(report .notes)"
}

@test "each node's time agrees with cb_eval, on the CPU and on BLAS" {
	PROMPT=40 record_app timed 20
	is '[["BLAS","CPU"],["CPU"]]' "$(inferences '.[:2] | map(.layers | map(.backend) | unique)')"
	beside_own '[map(.layers | map(select(is_work))), ($own | map(work))] | transpose[] | transpose' \
		> pairs.json
	is true "$(jq -s 'all(.[][]; .[0].name == .[1].name and .[0].start_ns >= .[1].start_ns and
		.[0].start_ns + .[0].duration_ns <= .[1].start_ns + .[1].duration_ns)' pairs.json)"
	# cb_eval's interval also holds the planning of a graph, and the probes at both of its ends.
	is true "$(jq -s "$NODES"'def agrees: .[1] - .[0] <= ([.[1] * 0.05, 10000] | max);
		def mostly_agree: length > 0 and (map(select(agrees)) | length) >= length * 0.9;
		map(map(map(.duration_ns))) | .[1:] | transpose | map(transpose | map(median)) |
		mostly_agree' pairs.json)"
}

@test "work that goes to BLAS is in no CPU node" {
	PROMPT=40 record_app listed 0
	is true "$(beside_own '.[0].layers | map(select(.backend == "CPU" and is_work) | details) ==
		($own[0] | work | fuse | map(select(.type != "MUL_MAT" or .out.shape[1] < 32) | as_layer))')"
	# Products that follow one another go there together, and take the name of the first.
	is '[["Qcur-0","MUL_MAT"],["Vcur-0","partition"],["attn_out-0","MUL_MAT"],["ffn_gate-0","partition"]]' \
		"$(inferences '.[0].layers | map(select(.backend == "BLAS") | [.name, .type])[:4]')"
	is true "$(inferences '.[0].layers | [.[:-1], .[1:]] | transpose |
		map(select(.[1].backend == "BLAS") | .[0].start_ns + .[0].duration_ns < .[1].start_ns) |
		length > 0 and all')"
	is '["BLAS","CPU"]' "$(report '.inferences[0].backends | map(.name) | sort')"
	is '[]' "$(report .notes)"
}

@test "token counts and times agree with llama_perf_context" {
	record_app plain 40
	is "$(jq -sc '.[-1] | [.prompt.tokens, .generation.tokens]' own.json)" \
		"$(report '.tokens[0] | [.prompt.tokens, .generation.tokens]')"
	# Its clock starts once the batch has been checked, and stops when the logits are asked for.
	is true "$(beside_own '[.[1:], ($own | map(.generation.ms * 1e6) | .[1:], .[:-1])] | transpose |
		map(.[0].duration_ns / (.[1] - .[2])) | median | . > 0.9 and . < 1.1')"
	is "$(inferences '.[1].start_ns - .[0].start_ns')" "$(report '.tokens[0].time_to_first_token.avg_ns')"
}

@test "llama-completion's warm-up is neither prompt nor generation" {
	with_models
	record -q -- "$LLAMA/env/bin/llama-completion" -m a.gguf -p 'Once upon' -n 4 -t 1 -c 256 \
		-no-cnv --logit-bias 100+99
	is '["warm-up","prompt","generation","generation","generation"]' "$(inferences 'map(.phase)')"
	is "5 ok" "$(statuses)"
	is "$(inferences '[.[1].tokens, 3, .[2].start_ns - .[1].start_ns]')" \
		"$(report '.tokens[0] | [.prompt.tokens, .generation.tokens, .time_to_first_token.avg_ns]')"
}

@test "the trial decode of llama-cli's server is no part of the first prompt" {
	with_models
	# It aborts on a reply that is not UTF-8, so the reply is one letter, repeated.
	record -q -- "$LLAMA/env/bin/llama-cli" -m a.gguf -p Hello -n 2 -t 1 -c 256 --single-turn \
		--logit-bias 100+99 < /dev/null > /dev/null
	is '["warm-up","warm-up","prompt","generation"]' "$(inferences 'map(.phase)')"
	is '[]' "$(report .notes)"
}

@test "llama_encode is an inference" {
	LLAMA_MODEL=$LLAMA/llama-embed.gguf record_app encoding 2
	is '[["ok","prompt",5],["ok","prompt",5]]' "$(inferences 'map([.status, .phase, .tokens])')"
	is true "$(inferences 'all(.layers | length > 30)')"
}

@test "a decode that returns an error is failed, and its token is not counted" {
	record_app failing 1
	is '["ok","ok","failed","ok","ok"]' "$(inferences 'map(.status)')"
	is 2 "$(report '.tokens[0].generation.tokens')"
}

@test "two models on two threads stay apart" {
	record_app threads 2
	is '[["a.gguf",3,1],["b.gguf",4,1]]' \
		"$(inferences 'group_by(.model) | map([.[0].model, length, (map(.tid) | unique | length)])')"
	is "$(jq -sc 'map(.tid) | sort' own.json)" "$(inferences 'map(.tid) | sort')"
}

@test "a model that is read and not mapped, in the place of another, has its own name" {
	record_app reload 1
	is '["a.gguf","a.gguf","b.gguf","b.gguf"]' "$(inferences 'map(.model)')"
}

@test "a forked worker has its parent's model" {
	record_app forked 1
	is "$(jq -sc 'map([.pid, "a.gguf"])' own.json)" "$(inferences 'map([.pid, .model])')"
	is '["GET_ROWS","GET_ROWS"]' "$(inferences 'map(.layers[0].type)')"
}

@test "a process attached after loading has its models' files and its nodes' names" {
	with_models
	start "$LLAMA/app" waiting 1 > /dev/null
	await_file ready
	start_record -p "$pid"
	await_recording
	touch go
	wait "$recorder"
	is '["a.gguf","a.gguf","b.gguf","b.gguf"]' "$(inferences 'map(.model)')"
	is '[["result_output","MUL_MAT"]]' "$(inferences 'map(.layers[-1] | [.name, .type]) | unique')"
}

@test "stripped libraries give the same layers" {
	with_models
	for library in "$LLAMA"/env/lib/lib{llama,ggml,ggml-base,ggml-cpu,ggml-blas}.so.0; do
		strip -o "${library##*/}" "$library"
	done
	PROMPT=40 record_app plain 1
	expected=$(beside_own 'map(.layers | map(details + {backend}))')
	stripped=(env PROMPT=40 LD_LIBRARY_PATH="$PWD:$LLAMA/env/lib")
	is 5 "$("${stripped[@]}" ldd "$LLAMA/app" | grep -c "$PWD/")"
	record -q -- "${stripped[@]}" "$LLAMA/app" plain 1 > own.json
	is "$expected" "$(beside_own 'map(.layers | map(details + {backend}))')"
}

@test "a tensor of another layout gives positions, and a note" {
	record -q -- "$LLAMA/other_layout"
	is '[[5,[[0,null,null],[1,null,null]]]]' \
		"$(inferences 'map([.tokens, (.layers | map([.position, .name, .outputs]))])')"
	is 1 "$(report '.notes | map(select(contains("llama.cpp"))) | length')"
}

# --layer-counters keeps every call on its uprobe. The keys and values outgrow their first 256 places.
@test "stubs give the same nodes and shapes as uprobes, as the graph is built anew and used again" {
	local all='map([.model, .phase, (.layers | map([.name, .type, .position, .inputs, .outputs, .input_types, .output_types]))])'

	with_models
	export PROMPT=253 CONTEXT=512 THREADS=2 OMP_WAIT_POLICY=passive
	record -q --layer-counters -- "$LLAMA/app" reload 8 > /dev/null
	inferences "$all" > probed.json
	is 2 "$(jq 'map(select(.[0:2] == ["a.gguf", "generation"])) | unique | length' probed.json)"
	record -q -- "$LLAMA/app" reload 8 > /dev/null
	inferences "$all" | cmp probed.json -
	record -q --agent-only -- "$LLAMA/app" reload 8 > /dev/null
	inferences "$all" | cmp probed.json -
}
