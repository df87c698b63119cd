#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# The wheels of LiteRT and TensorFlow Lite. LITERT_MODELS is a folder of more models to compare.
# shellcheck disable=SC2016,SC2154
load ../helpers

R=$BUILD/runtimes
M=$R/litert-models
APP=(/usr/bin/python3 "$TESTS/workloads/litert_app.py")
MODELS=("$M/classifier.tflite" ${LITERT_MODELS:+"$LITERT_MODELS"/*.tflite})
OUTERMOST='def outermost: .layers | map(select(.depth | not));'
PARTITIONED='[["add","DELEGATE","TfLiteXNNPackDelegate"],["norm","LOCAL_RESPONSE_NORMALIZATION","CPU"],["scores","DELEGATE","TfLiteXNNPackDelegate"]]'
export OPENBLAS_NUM_THREADS=1 PYTHONPYCACHEPREFIX=$BATS_FILE_TMPDIR PYTHONPATH=$R/litert:$R/python

use() {
	PYTHONPATH=$R/$1:$R/python
}

trace() {
	record -q -- "${APP[@]}" "$@" > own.out
}

# The distinct lists of these fields of each layer.
layers() {
	inferences "map(.layers | map([$1])) | unique[]"
}

is_partitioned() {
	is "[$PARTITIONED]" "$(inferences "$OUTERMOST"'map(outermost | map([.name, .type, .backend])) | unique')"
	is '[]' "$(report .notes)"
}

matches_graph() {
	use "$1"
	"${APP[@]}" graph "${MODELS[@]}" > graph.json
	RUNS=1 trace builtin "${MODELS[@]}"
	is "$(jq -sc . graph.json)" \
		"$(inferences 'map(.layers | map({name, type, inputs, input_types, outputs, output_types}))')"
	is '[["litert","ok","CPU"]]' "$(inferences 'map([.runtime, .status] + (.layers[] | [.backend])) | unique')"
	is "$(basename -a "${MODELS[@]}")" "$(inferences '.[].model' -r)"
	is '[]' "$(report .notes)"
}

# matches_profiler LIBRARY KERNELS. The profiler omits partitions, and adds to XNNPACK's types.
# The model's last operator also holds the profiler's slow closing of its event for the whole run.
matches_profiler() {
	RUNS=15 record -q -- /usr/bin/python3 "$TESTS/workloads/litert_profile.py" "$R/litert/$1" "$2" \
		"${MODELS[@]}" > truth.json
	inferences '[., $truth] | transpose | map(.[0].model as $model |
		[(.[0].layers | map(select(.type != "DELEGATE"))), .[1]] | transpose | length as $count | to_entries[] |
		{layer: [$model, .key], is_last: (.key == $count - 1), ours: .value[0], theirs: .value[1]})' --slurpfile truth truth.json > pairs.json
	is '[]' "$(jq -c 'map(.ours.type as $type | select(.theirs.type | startswith($type) | not) |
		select($type | test("^(Copy|Unary Elementwise|Binary Elementwise) ") | not))' pairs.json)"
	is '[]' "$(jq -c 'def median(f): map(f) | sort | .[length / 2 | floor];
		map(select(.is_last | not)) | group_by(.layer) | map(select((median(.ours.duration_ns - .theirs.duration_ns) | fabs) >
			([median(.theirs.duration_ns) * 0.05, 10000] | max)) | .[-1])' pairs.json)"
	is "$((15 * ${#MODELS[@]})) ok" "$(statuses)"
	is "$(basename -a "${MODELS[@]}")" "$(inferences '.[].model' -r | uniq)"
	is true "$(inferences 'all(.driver_overhead_ns > 0 and .driver_ns == .duration_ns + .driver_overhead_ns)')"
	is '[]' "$(report .notes)"
}

nests_control_flow() {
	use "$1"
	trace builtin "$M/loop.tflite"
	is "3 ok" "$(statuses)"
	is '["loop 0","more 1","step 1","more 1","step 1","more 1","step 1","more 1","after 0"]' \
		"$(layers '"\(.name) \(.depth // 0)"' | jq -c add)"
	is true "$(inferences 'all(.layers | .[0].duration_ns >= (.[1:-1] | map(.duration_ns) | add))')"
}

runs_on_armnn() {
	trace delegated "$M/classifier.tflite" "$W/liblitert_delegate.so" "${@:2}"
	is '[["litert","classifier.tflite",3]]' "$(report '.inferences | map([.runtime, .model, .count])')"
	is '[["squash","DELEGATE",null],["gate","Activation",1],["squash","Activation",1]]' \
		"$(layers 'select(.name and .backend != "CPU") | .name, .type, .depth' | jq -c 'map(select(.[0]))')"
	is "[[\"CPU\",\"$1\",\"CpuRef\"]]" "$(inferences 'map([.layers[4, 5, 7].backend]) | unique')"
	is true "$(inferences 'all(.driver_overhead_ns >= 2000000 and .driver_overhead_ns <
		.duration_ns - (.layers | map(select(.backend == "CPU").duration_ns) | add))')"
	# Arm NN has only the CPU here, so its two are among them.
	is '[1,["conv1","pool","conv2","add","norm","gate","squash","dense","scores"]]' \
		"$(report '.inferences[0] | [.partitions, (.cpu_fallback | sort_by(.position) | map(.name))]')"
	is '[]' "$(report .notes)"
}

@test "LiteRT: operators have the names, types, shapes and order of the model's graph" {
	matches_graph litert
}

@test "tflite-runtime: operators have the names, types, shapes and order of the model's graph" {
	matches_graph tflite
}

@test "LiteRT: the stripped C library's operator times agree with its profiler" {
	matches_profiler ai_edge_litert/libLiteRt.so builtin
}

@test "LiteRT: XNNPACK's operators and their times agree with the profiler" {
	matches_profiler libLiteRt-named.so xnnpack
}

@test "LiteRT: XNNPACK's partitions hold its operators, with shapes, and results are unchanged" {
	same_as_untraced -- "${APP[@]}" xnnpack "$M/classifier.tflite"
	is_partitioned
	is '[[[1,48,48,3]],[[1,24,24,16]]]' "$(inferences '.[0].layers[0] | [.inputs, .outputs]')"
	is 'Convolution (NHWC, F32) 1x48x48x16
Max Pooling (NHWC, F32) 1x24x24x16
Convolution (NHWC, F32) 1x24x24x16
Add (ND) 1x24x24x16
Sigmoid (NC) 1x24x24x16
TanH (NC) 1x24x24x16
Copy (NC, X32) 1x9216
Fully Connected (NC, F32) 1x10
Softmax (NC, F32) 1x10' "$(inferences '.[-1].layers[] | select(.depth == 1) | "\(.type) \(.outputs[0] | join("x"))"' -r)"
	is '[[[1,48,48,3],[16,3,3,3],[16]],["float32"]]' "$(inferences '.[0].layers[1] | [.inputs, .output_types]')"
}

@test "tflite-runtime: XNNPACK's partitions hold its operators, and results are unchanged" {
	use tflite
	same_as_untraced -- "${APP[@]}" xnnpack "$M/classifier.tflite"
	is_partitioned
	is '["Convolution","Max Pooling","Convolution","Add","Sigmoid","Tanh","Fully Connected","Softmax"]' \
		"$(inferences '.[0].layers | map(select(.depth == 1) | .type | sub(" [(].*"; ""))')"
}

@test "LiteRT: a stripped library gives operators and partitions" {
	cp -rs "$(realpath "$R/litert")" stripped
	rm stripped/*/libpywrap_litert_common.so
	strip -o stripped/ai_edge_litert/libpywrap_litert_common.so "$R"/litert/*/libpywrap_litert_common.so
	PYTHONPATH=stripped:$R/python trace xnnpack "$M/classifier.tflite"
	is "$PARTITIONED" "$(layers '.name, .type, .backend')"
	is '[]' "$(report .notes)"
}

@test "LiteRT: offsets that do not hold give positions and a note" {
	sed 's/0x70/0x78/g; s/0x208] + 1/0x208] + 9/; s/: 0xa0/: 0xa8/' "$TESTS/../user/runtimes/litert.ini" > other.ini
	record -q --runtime-file other.ini -- "${APP[@]}" xnnpack "$M/classifier.tflite" > /dev/null
	is "3 ok" "$(statuses)"
	is '[[null,null,null]]' "$(layers '.name, .type, .outputs' | jq -c unique)"
	is "$(jq -nc '[range(12)]')" "$(layers .position | jq -c add)"
	has "does not know the layout" "$(report .notes)"
}

@test "LiteRT: CompiledModel's Run is a driver call, and new buffers make no new layers" {
	trace compiled "$M/classifier.tflite"
	# It gives outputs their names in the signature.
	PARTITIONED=${PARTITIONED/scores/out0} is_partitioned
	is '[["classifier.tflite",3]]' "$(report '.inferences | map([.model, .count])')"
	is '[3]' "$(report '.layers | map(.count) | unique')"
	is true "$(inferences 'all(.driver_overhead_ns > 0)')"
}

@test "LiteRT: each signature is a model" {
	trace signatures "$M/signatures.tflite"
	is '[["encoded"],["decoded","decoded"]]' "$(inferences 'group_by(.model_id) | map(map(.layers[].name))')"
	is true "$(inferences 'all(.model | startswith("signatures.tflite"))')"
}

@test "LiteRT: a loop's subgraphs are inside its operator, in one inference" {
	nests_control_flow litert
}

@test "tflite-runtime: a loop's subgraphs are inside its operator, in one inference" {
	nests_control_flow tflite
}

@test "LiteRT: an error is failed, and a shape that the operator decides is left out" {
	trace lookups "$M/lookup.tflite"
	is '["ok","failed","ok"]' "$(inferences 'map(.status)')"
	is '[["found",[]],["found",[]]]' "$(inferences 'map(.layers[1] // empty | [.name, .outputs // []])')"
	is '[[[1,1]],[[2,1]]]' "$(inferences 'map(.layers[2] // empty | .inputs)')"
}

@test "LiteRT: shapes follow a resized input" {
	trace resized "$M/classifier.tflite"
	is '[[1],[2]]' "$(inferences 'map([.layers[].outputs[0][0]] | unique)')"
	is '[2]' "$(report '.inferences | map(.count)')"
}

@test "LiteRT: models on two threads stay apart, named by their files" {
	trace threads "$M/classifier.tflite" "$M/loop.tflite"
	is '[[["classifier.tflite",12]],[["loop.tflite",9]]]' \
		"$(inferences 'group_by(.tid) | map(map([.model, (.layers | length)]) | unique) | sort')"
	is "6 ok" "$(statuses)"
}

@test "LiteRT: XNNPACK's operators come once with a pool of threads" {
	trace pooled "$M/classifier.tflite"
	is '[12]' "$(inferences 'map(.layers | length)')"
}

@test "LiteRT: models from memory are numbered, though one takes the other's place" {
	trace from_memory "$M/classifier.tflite"
	is '[["model 0",3],["model 1",3]]' "$(report '.inferences | map([.model, .count]) | sort')"
}

@test "LiteRT: a model whose tensors have no names is not named after the runtime's library" {
	trace builtin "$M/nameless.tflite"
	is '[["model 0",null,"SIN"]]' "$(inferences 'map([.model, .layers[].name, .layers[].type]) | unique')"
}

@test "LiteRT: the kernel steps over no operator's probe" {
	inftrace probes "$R"/litert/*/libpywrap_litert_common.so | grep 'emulated.*::OpInvoke'
	inftrace probes "$R"/tflite/*/_pywrap_*.so | grep 'emulated.*tflite::Subgraph::OpInvoke'
}

@test "LiteRT: a forked worker has its parent's names" {
	trace forked "$M/classifier.tflite"
	is_partitioned
	is '[2,["classifier.tflite"]]' "$(inferences '[(map(.pid) | unique | length), (map(.model) | unique)]')"
}

@test "LiteRT: a process attached after its model loaded has names" {
	start "${APP[@]}" waiting "$M/classifier.tflite" > /dev/null
	await_file ready
	start_record -p "$pid"
	await_recording
	touch go
	wait "$recorder"
	is_partitioned
	is '[["classifier.tflite",3]]' "$(report '.inferences | map([.model, .count])')"
	is '"Convolution (NHWC, F32)"' "$(inferences '.[0].layers[1].type')"
}

@test "LiteRT: Arm NN in a delegate is one inference, and the rest fell back" {
	runs_on_armnn ArmNnDelegate
}

@test "LiteRT: so it is with a delegate of the stable ABI" {
	runs_on_armnn StableArmNnDelegate stable
}

@test "tflite-runtime: Arm NN in a delegate is one inference, and the rest fell back" {
	use tflite
	runs_on_armnn ArmNnDelegate
}

@test "the agent alone sees the C API's runs, with the same layers and shapes as uprobes" {
	local all='map([.model, .status, (.layers | map(del(.start_ns, .duration_ns, .thread_ns, .end)))])'
	local app=(/usr/bin/python3 "$TESTS/workloads/litert_profile.py" "$R/litert/ai_edge_litert/libLiteRt.so")

	for kernels in builtin xnnpack; do
		record -q -- "${app[@]}" $kernels "$M"/{classifier,loop,lookup}.tflite > /dev/null
		inferences "$all" > probed.json
		record -q --agent-only -- "${app[@]}" $kernels "$M"/{classifier,loop,lookup}.tflite > /dev/null
		is "9 ok" "$(statuses)"
		inferences "$all" | diff probed.json -
	done
}
