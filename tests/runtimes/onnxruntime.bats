#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# PyPI's stripped ONNX Runtime, found with no options. ORT_VERSIONS picks others in the build folder.
# shellcheck disable=SC2016,SC2154
load ../helpers

ORT=$BUILD/runtimes/onnxruntime
read -ra VERSIONS <<< "${ORT_VERSIONS:-1.32.0 1.20.1}"
APP=(/usr/bin/python3 "$TESTS/runtimes/onnxruntime/app.py")
NAMES='["conv1","relu1","pool","a name too long to be kept inside a std::string",null,"flatten","dense","softmax"]'
TYPES='["Conv","Relu","MaxPool","Conv","Add","Reshape","MatMul","Softmax"]'
CONTROL_NAMES='["first","loop","square","squash","again","square","squash","again","square","squash","again","total","positive","if","then","last"]'
# Its builds hold an uploader.
export ORT_DISABLE_TELEMETRY=1

use() {
	echo "with $1"
	export PYTHONPATH=$ORT/$1:$BUILD/runtimes/python
}

# trace VERSION SCENARIO COUNT MODEL...: the program's own account of its runs goes to own.json.
trace() {
	local models=("${@:4}")

	use "$1"
	record -q ${SHAPES:+--shapes} -- "${APP[@]}" "$2" "$3" "${models[@]/#/$ORT/}" > own.json
}

layers() {
	inferences "map(.layers | map($1)) | unique"
}

is_whole_cnn() {
	is "[$NAMES]" "$(layers .name)"
	is "[$TYPES]" "$(layers .type)"
	is '[[]]' "$(layers '.inputs // empty')"
	has "record --shapes" "$(inftrace report --details)"
	is '[["onnxruntime","cnn.onnx"]]' "$(inferences 'map([.runtime, .model]) | unique')"
	is '[]' "$(report .notes)"
}

# Each run that the program made has one inference: of its model, on its thread and within its time.
runs_match() {
	is true "$(inferences '[sort_by(.tid, .start_ns), ($own | sort_by(.tid, .start_ns))] | transpose |
		length > 0 and all(.[0] as $ours | .[1] | [.pid, .tid, .model] == ($ours | [.pid, .tid, (.model | rtrimstr(" #2"))]) and
			.start_ns <= $ours.start_ns and
			.start_ns + .duration_ns >= $ours.start_ns + $ours.duration_ns)' --slurpfile own own.json)"
}

# The last has no known end if its thread was held up until the inference was over.
layers_are_on_workers_and_inside() {
	is true "$(inferences 'all(. as $run | .layers | length > 0 and all(.tid and .start_ns >= $run.start_ns and
		.start_ns + (.duration_ns // 0) <= $run.start_ns + $run.duration_ns))')"
}

@test "Run, I/O binding and RunAsync from Python are an inference each, with unchanged results" {
	for version in "${VERSIONS[@]}"; do
		trace "$version" ways 2 cnn.onnx
		is "6 ok" "$(statuses)"
		is_whole_cnn
		is '[true,true,true,true,false,false]' "$(inferences 'map(.tid == .pid)')"
		is "$("${APP[@]}" plain 1 "$ORT/cnn.onnx" | jq .checksum)" "$(jq -s 'map(.checksum) | unique[]' own.json)"
	done
}

@test "so they are through the C library, and an error there is failed" {
	for version in "${VERSIONS[@]}"; do
		same_as_untraced -- "$W/onnxruntime_app" "$ORT/$version/onnxruntime/capi/libonnxruntime.so.$version" "$ORT/cnn.onnx"
		is '["ok","ok","ok","failed"]' "$(inferences 'map(.status)')"
		is "[$NAMES]" "$(inferences '.[:3] | map(.layers | map(.name)) | unique')"
		is '[["cnn.onnx"],[]]' "$(report '[(.inferences | map(.model)), .notes]')"
	done
}

@test "the agent alone sees Run and RunWithBinding of the C API, with the same nodes" {
	for version in "${VERSIONS[@]}"; do
		same_as_untraced --agent-only -- "$W/onnxruntime_app" \
			"$ORT/$version/onnxruntime/capi/libonnxruntime.so.$version" "$ORT/cnn.onnx"
		is '[["cnn.onnx","ok"],["cnn.onnx","ok"],["cnn.onnx","failed"]]' "$(inferences 'map([.model, .status])')"
		is "[$NAMES]" "$(inferences '.[:2] | map(.layers | map(.name)) | unique')"
		is true "$(inferences 'all(.[].layers[]; .duration_ns > 0 and .type and .backend)')"
	done
}

profiler_finds() {
	inferences "$(< "$TESTS/runtimes/onnxruntime/compare.jq")" --slurpfile profile profile.json | tee result.json
	jq -e "$1" result.json
}

# agrees_with_profiler MODEL RUNS
agrees_with_profiler() {
	for version in "${VERSIONS[@]}"; do
		trace "$version" profiled "$2" "$1"
		runs_match
		is '[]' "$(report .notes)"
		profiler_finds '.different + .shorter == [] and .to_next_start >= 0.9 and .unprofiled >= 0.75'
	done
}

@test "nodes and their times agree with its profiler" {
	agrees_with_profiler cnn.onnx 100
}

@test "they do on a published model, with its nodes fused" {
	agrees_with_profiler MiniLM.onnx 12
	is true "$(report '.layers | length > 300 and any(.type == "FusedMatMul")')"
}

@test "--shapes gives the inputs that its profiler does" {
	for version in "${VERSIONS[@]}"; do
		SHAPES=1 trace "$version" profiled 1 MiniLM.onnx
		profiler_finds '.different + .different_inputs == []'
		is '[]' "$(report .notes)"
	done
}

@test "--shapes leaves out absent inputs and sequences, and reads inside a subgraph" {
	SHAPES=1 trace "${VERSIONS[0]}" plain 1 odd.onnx control.onnx
	is '[[[1,1,1,1,2,3],[]],[[1,1,1,1,2,3]],[[]]]' "$(inferences '.[0].layers | map(.inputs)')"
	is '[["float","float"],["float"],["int64"]]' "$(inferences '.[0].layers | map(.input_types)')"
	is '["square",[[128,128],[128,128]]]' "$(inferences '.[1].layers[2] | [.name, .inputs]')"
	is '[]' "$(report .notes)"
}

@test "an error in a node or in the request is failed, and the nodes before it are there" {
	for version in "${VERSIONS[@]}"; do
		trace "$version" failing 1 cnn.onnx
		is '[["ok",8],["failed",6],["failed",0],["ok",8]]' "$(inferences 'map([.status, (.layers | length)])')"
		is '[[2,2]]' "$(report '.inferences | map([.count, .failed])')"
	done
}

@test "a subgraph's nodes are inside their If or Loop, in one inference" {
	trace "${VERSIONS[0]}" plain 2 control.onnx
	is "2 ok" "$(statuses)"
	is "[$CONTROL_NAMES]" "$(layers .name)"
	is '[[0,0,1,1,1,1,1,1,1,1,1,0,0,0,1,0]]' "$(layers '.depth // 0')"
	is true "$(inferences 'all(.layers | all(.duration_ns) and .[1].duration_ns > (.[2:11] | map(.duration_ns) | add))')"
}

@test "nodes on inter-op threads join the right one of a session's concurrent runs" {
	for version in "${VERSIONS[@]}"; do
		trace "$version" parallel 20 cnn.onnx control.onnx
		is "80 ok" "$(statuses)"
		runs_match
		is "[$NAMES,$CONTROL_NAMES]" "$(layers .name)"
		layers_are_on_workers_and_inside
		is '[]' "$(report .notes)"
	done
}

@test "a graph in two streams has each node once, and no other step" {
	trace "${VERSIONS[0]}" streams 20 branches.onnx
	is "40 ok" "$(statuses)"
	is '[["fork","join","left","right"]]' "$(inferences 'map(.layers | map(.name) | sort) | unique')"
	is true "$(inferences 'all(.[].layers[]; .duration_ns or .name == "join")')"
	is true "$(inferences 'any(.layers | map(.tid) | unique | length > 1)')"
	layers_are_on_workers_and_inside
}

@test "two models on two threads stay apart, and all their time is on the CPU" {
	trace "${VERSIONS[0]}" threads 10 cnn.onnx control.onnx
	runs_match
	is "[[\"cnn.onnx\",$NAMES],[\"control.onnx\",$CONTROL_NAMES]]" \
		"$(inferences 'map([.model, (.layers | map(.name))]) | unique')"
	is '[["CPUExecutionProvider",true]]' "$(report '[.inferences[].backends[] | [.name, .on_cpu]] | unique')"
}

@test "models loaded from bytes, each in the place of the last, are numbered" {
	trace "${VERSIONS[0]}" from_bytes 2 cnn.onnx branches.onnx cnn.onnx
	is '[["session 0",2],["session 1",2],["session 2",2]]' "$(report '.inferences | map([.model, .count]) | sort')"
	is '[]' "$(report .notes)"
}

@test "a forked worker has its model's names" {
	trace "${VERSIONS[0]}" forked 2 cnn.onnx
	is 2 "$(inferences 'map(.pid) | unique | length')"
	runs_match
	is_whole_cnn
}

@test "-p after loading gives every name" {
	use "${VERSIONS[0]}"
	start "${APP[@]}" waiting 3 "$ORT/cnn.onnx" > own.json
	await_file ready
	start_record -p "$pid"
	await_recording
	touch go
	wait "$recorder"
	runs_match
	is_whole_cnn
}

@test "offsets that do not hold give positions and a note" {
	use "${VERSIONS[0]}"
	sed 's/^let node = .info + 8./let node = [info + 16]/' "$TESTS/../user/runtimes/onnxruntime.ini" > moved.ini
	record -q --runtime-file moved.ini -- "${APP[@]}" plain 2 "$ORT/cnn.onnx" > own.json
	is "2 ok" "$(statuses)"
	is '[[0,1,2,3,4,5,6,7]]' "$(layers .position)"
	is '[null]' "$(inferences '[.[].layers[] | .name, .backend] | unique')"
	is 1 "$(report '.notes | length')"
}

@test "nodes are the same through the agent's stubs and through uprobes" {
	local nodes='map(.layers | map(del(.start_ns, .duration_ns, .thread_ns)))'

	trace "${VERSIONS[0]}" plain 3 cnn.onnx control.onnx cnn.onnx
	inferences "$nodes" > bypassed
	record -q --layer-counters -- "${APP[@]}" plain 3 "$ORT"/{cnn,control,cnn}.onnx > /dev/null
	inferences "$nodes" | diff bypassed -
}
