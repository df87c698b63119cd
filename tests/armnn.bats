#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# The real Arm NN, found with no options.
# shellcheck disable=SC2016,SC2154
load helpers

NAMES='[null,"conv1","relu1","pool1","conv2","relu2","add","pool2","dense","softmax",null]'
TYPES='["CopyMem","Convolution2d","Activation","Pooling2d","Convolution2d","Activation","Addition","Pooling2d","FullyConnected","Softmax","CopyMem"]'
# [ours, theirs] agree within 2% or 10 us. A preemption between the two clocks can spoil a few.
AGREE='def agree: map(select((.[0] - .[1] | fabs) <= ([.[1] * 0.02, 10000 * $slack] | max)));
	def mostly_agree: length > 0 and (agree | length) >= length * 0.9;'
SLACK=$((IN_GUEST ? 100 : 1))

# bats test_tags=perf,guest
@test "every inference has every layer, with its name and type" {
	record -q -- "$W/armnn_app" plain 5 > own.json
	is "5 ok" "$(statuses)"
	is '[1,2,3,4,5]' "$(inferences 'map(.id)')"
	is '[["armnn","net 0"]]' "$(inferences 'map([.runtime, .model]) | unique')"
	is "[$NAMES]" "$(inferences 'map(.layers | map(.name)) | unique')"
	is "[$TYPES]" "$(inferences 'map(.layers | map(.type)) | unique')"
	is true "$(inferences 'all(.duration_ns == (.breakdown_ns | add))')"
	is '[]' "$(report .notes)"
	is "$("$W/armnn_app" plain 1 | jq .checksum)" "$(jq -s 'map(.checksum) | unique[]' own.json)"
}

@test "every layer has the shapes, data types and back end that the network was built with" {
	record -q -- "$W/armnn_app" quiet 1
	is '[[1,24,24,3],[1,24,24,8],[1,24,24,8],[1,12,12,8],[1,12,12,8],[1,12,12,8],[1,12,12,8],[1,6,6,8],[1,10],[1,10],[1,10]]' \
		"$(inferences '.[0].layers | map(.outputs[])')"
	is true "$(inferences '.[0].layers | [.[:-1], .[1:]] | transpose | all(.[0].outputs[0] == .[1].inputs[0])')"
	is '[[1,12,12,8],[1,12,12,8]]' "$(inferences '.[0].layers[6].inputs')"
	is '["Float32"]' "$(inferences '[.[0].layers[] | .input_types[], .output_types[]] | unique')"
	is '["CpuRef"]' "$(inferences '.[0].layers[1:-1] | map(.backend) | unique')"
}

@test "inference times agree with the program's own clock" {
	record -q -- "$W/armnn_app" plain 50 > own.json
	is true "$(inferences "$AGREE"'[., $own] | transpose |
		length == 50 and
		all(.[0].start_ns >= .[1].start_ns and
			.[0].start_ns + .[0].duration_ns <= .[1].start_ns + .[1].duration_ns) and
		(map(map(.duration_ns)) | mostly_agree)' --slurpfile own own.json --argjson slack $SLACK)"
}

@test "layer times agree with Arm NN's profiler" {
	record -q -- "$W/armnn_app" profiled 20 > /dev/null
	jq -f "$TESTS/armnn_profile.jq" profile.json > truth.json
	is true "$(inferences "$AGREE"'[map(.layers[].duration_ns), $truth] | transpose |
		length == 220 and all(.[0] and .[1]) and mostly_agree' \
		--slurpfile truth truth.json --argjson slack $SLACK)"
}

@test "two networks on two threads stay apart" {
	record -q -- "$W/armnn_app" threads 10 > own.json
	is "$(jq -sc 'map([.tid, "net \(.net)"]) | sort' own.json)" "$(inferences 'map([.tid, .model]) | sort')"
	is '[["net 0","a.conv1",11],["net 1","b.conv1",11]]' \
		"$(inferences 'map([.model, .layers[1].name, (.layers | length)]) | unique')"
}

@test "a network loaded in the place of another is another model" {
	record -q -- "$W/armnn_app" reload 3 > /dev/null
	is '[3,3]' "$(report '.inferences | map(.count)')"
	is '[["a.conv1"],["b.conv1"]]' "$(inferences 'group_by(.model_id) | map(map(.layers[1].name) | unique)')"
}

@test "a forked worker's first inference is there, with its parent's layer names" {
	record -q -- "$W/armnn_app" workers 2 > own.json
	is "6 ok" "$(statuses)"
	is "$(jq -sc 'map(.pid) | sort' own.json)" "$(inferences 'map(.pid) | sort')"
	is "[$NAMES]" "$(inferences 'map(.layers | map(.name)) | unique')"
}

@test "a shell's children are traced" {
	record -q -- sh -c '"$0" quiet 1; "$0" quiet 2 & wait' "$W/armnn_app"
	is '[2,1]' "$(report '.inferences | map(.count) | sort | reverse')"
	is "[$NAMES]" "$(inferences 'map(.layers | map(.name)) | unique')"
}

@test "an exception out of Arm NN is caught by the program, and its inference is unwound" {
	run -0 record -q -- "$W/armnn_app" throwing 2
	has caught "$output"
	is '["ok","ok","unwound","ok","ok"]' "$(inferences 'map(.status)')"
	is null "$(inferences '.[2].duration_ns')"
	is '[[4,1]]' "$(report '.inferences | map([.count, .unwound])')"
}

@test "an inference that returns an error is failed, and stays out of the statistics" {
	record -q -- "$W/armnn_app" failing 2 > own.json
	is '[0,0]' "$(jq -sc 'map(.ok)' own.json)"
	is "2 failed" "$(statuses)"
	is '[[0,2,null]]' "$(report '.inferences | map([.count, .failed, .avg_ns])')"
}

# bats test_tags=perf
@test "a process attached after its model loaded gets types and positions" {
	start "$W/armnn_app" waiting 4 > /dev/null
	await_file ready
	start_record -p "$pid"
	await_recording
	touch go
	wait "$recorder"
	is "4 ok" "$(statuses)"
	is "$TYPES" "$(report '.layers | map(.type)' --sort position)"
	is '[0,1,2,3,4,5,6,7,8,9,10]' "$(report '.layers | map(.position)' --sort position)"
	is '[[null,4]]' "$(report '.layers | map([.name, .count]) | unique')"
}

@test "attaching and leaving in the middle of inferences shows no part of one as whole" {
	start "$W/armnn_app" until-stopped > own.json
	await_file ready
	record -q -p "$pid" -d 1s
	touch stop
	wait "$pid"
	is "[$TYPES]" "$(inferences 'map(select(.status == "ok") | .layers | map(.type)) | unique')"
	is true "$(inferences '.[1:-1] | all(.status == "ok")')"
	is true "$(report '.profiled_ns | . >= 1e9 and . < 2e9')"
	is 1 "$(jq -s 'map(.checksum) | unique | length' own.json)"
}

@test "--no-agent loads nothing, finds the back end, and says what may be missing" {
	record -q --no-agent -- "$W/armnn_app" quiet 3
	is "[$NAMES,$NAMES,$NAMES]" "$(inferences 'map(.layers | map(.name))')"
	has --no-agent "$(report .notes)"
	UPROBES=auto run -1 record -q --no-agent -- grep inftrace- /proc/self/maps
}

@test "a driver call's overhead is the call less its inference" {
	record -q -- "$W/armnn_driver" > own.json
	is '[false,true]' "$(inferences '[.[0], .[1]] | map(has("driver_ns"))')"
	is true "$(inferences "$AGREE"'.[1:] |
		all(.driver_overhead_ns == .driver_ns - .duration_ns and .driver_overhead_ns >= 2000000) and
		([map(.driver_ns), ($own | map(.duration_ns))] | transpose | mostly_agree)' \
		--slurpfile own own.json --argjson slack $SLACK)"
	is '[[40,40],[40,40],[40,40]]' "$(report '.drivers | map([.count, .overhead.count])')"
	has overhead "$(inftrace report)"
}

@test "--layer on a described function keeps its name and gets its exact end" {
	record -q --layer 'armnn::RefConvolution2dWorkload::Execute' -- "$W/armnn_app" quiet 1
	is '[["conv1","exact"],["relu1","next"]]' "$(inferences '.[0].layers[1:3] | map([.name, .end])')"
}
