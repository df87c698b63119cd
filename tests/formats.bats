#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Exports as Chrome's trace events and as Arm NN's profile.
# shellcheck disable=SC2016,SC2154
load helpers
load perfetto

# Every fault, slice, arrow and count, in words that do not depend on the trace's format.
CONTENT="select 'fault ' || name from stats where value and severity != 'info'
	union all select printf('%s %s %d %d %d %s %s', category, slice.name, ts, dur, depth,
		(select ifnull(iif(tid < 4194304, tid, thread.name), track.name) from track
			left join thread_track using (id) left join thread using (utid) where track.id = track_id),
		(select group_concat(argument) from (select substr(key, instr(key, '.')) || '=' || display_value
			as argument from args where args.arg_set_id = slice.arg_set_id and key not glob '*utid'
			order by 1))) from slice
	union all select 'arrow ' || (select ts from slice where id = slice_out) || ' '
		|| (select ts from slice where id = slice_in) from flow
	union all select 'count ' || ts || ' ' || value from counter"

chrome_is_as_perfetto() {
	inftrace export -o trace "$@"
	inftrace export -o trace.json --format chrome "$@"
	jq -e '.traceEvents | length > 0' trace.json
	query "$CONTENT" | sort > expected &
	query "$CONTENT" trace.json | sort > actual
	wait $!
	diff expected actual
	is 0 "$(grep -c ^fault actual)"
	grep -q ^layer actual
}

armnn() {
	inftrace export --format armnn -o - "${@:2}" | jq -c ".ArmNN | $1"
}

@test "Chrome's format has Perfetto's counters, jobs, arrows, tracepoints and notes" {
	cp "$TESTS/captures/v1-npu.data" inftrace.data
	chrome_is_as_perfetto
}

@test "Chrome's format has Perfetto's details, nesting and worker threads, of the inferences selected" {
	"$W/write_capture" < "$TESTS/delegated.script" > inftrace.data
	chrome_is_as_perfetto -i 2
	is 1 "$(grep -c ^inference actual)"
}

@test "Chrome's format has each thread's states as timeline has them, and the CPU's clock" {
	"$W/big_capture" spans=600 threads=3 layers=40 states=1 extras=1 start=1000 > inftrace.data
	inftrace export --format chrome -o trace.json
	is "$(inferences 'sort_by(.id) | map(.thread_ns | with_entries(select(.value > 0)))' -S)" \
		"$(jq -Sc '.traceEvents | map(select(.ph == "X") | .from = (.ts * 1000 | round) | .to = .from + (.dur * 1000 | round)) |
			map(select(.cat == "thread_state")) as $states | map(select(.cat == "inference")) | sort_by(.args.id) |
			map(. as $it | reduce ($states[] | select(.args.tid == $it.tid and .from < $it.to and .to > $it.from))
				as $state ({}; .[$state.name] += ([$state.to, $it.to] | min) - ([$state.from, $it.from] | max)))' trace.json)"
	is '[2000000]' "$(jq -c '[.traceEvents[] | select(.name == "Clock of CPU 0").args.kHz] | unique' trace.json)"
}

@test "odd layer names stay text in both JSON formats" {
	cp "$TESTS/captures/v1-odd-names.data" inftrace.data
	is "$(inferences '.[0].layers | map(.name // .type)')" \
		"$(inftrace export --format chrome -i 1 -o - | jq -c '[.traceEvents[] | select(.cat == "layer").name]')"
	is "$(inferences '[.[0].layers[].name | values]')" \
		"$(armnn '[.Graph[].Event | select(startswith("CopyMem") | not) | sub("_[^_]*_Execute_#.*"; "")]')"
}

@test "a script for Arm NN's profile reads the export, which has the profiler's keys" {
	local workloads='[.. | objects | keys_unsorted[] | capture("(?<class>[A-Za-z0-9]+)_Execute_#").class]'
	local form='.ArmNN["inference_measurements_#1"] | with_entries(select(.key | test("^type|^Wall"))) |
		walk(if type == "number" then 0 else . end)'

	record -q -- "$W/armnn_app" profiled 3 > /dev/null
	inftrace export --format armnn -o ours.json
	is "$(inferences 'map(.layers[].duration_ns)')" "$(jq -f "$TESTS/armnn_profile.jq" ours.json | jq -sc 'map(round)')"
	is "$(jq -c "$workloads" profile.json)" "$(jq -c "$workloads" ours.json)"
	is "$(jq -c "$form" profile.json)" "$(jq -c "$form" ours.json)"
	is "{ }" "$(grep '^[^[:space:]]' ours.json | xargs)"
}

@test "Arm NN's format has each layer's details, and nests its events" {
	"$W/write_capture" < "$TESTS/delegated.script" > inftrace.data
	is '{"Name":"CONVWorkload_Construct","Event":"conv_CONVWorkload_Execute_#4","Input 0":{"Shape":"[1,32,32,3]","DataType":"Float32","Num Dims":"4"},"Input 1":{"Shape":null,"DataType":null,"Num Dims":null},"Input 2":{"Shape":"[]","DataType":"Signed32","Num Dims":"0"},"Output 0":{"Shape":"[1,-1]","DataType":"Float32","Num Dims":"2"}}' \
		"$(armnn '.Graph[1]')"
	is true "$(armnn '.Graph == .layer_details')"
	is '[[0.9,0.9],[[0.2,0.2],[1.41,3.41],[1.61,3.61]]]' "$(armnn '.["inference_measurements_#1"]["Execute_#2"] |
		[.["Wall clock time_#2"].raw,
		(.["part1_DELEGATEWorkload_Execute_#6"]["gemm_ClGemmWorkload_Execute_#7"] | map(objects.raw))]')"
}

@test "Arm NN's format has its own names for ONNX's and ggml's data types" {
	sed 's/in=int8:1x4,out=int8/in=float:1x4,out=i32/' "$TESTS/delegated.script" | "$W/write_capture" > inftrace.data
	is '["Float32","Signed32"]' "$(armnn '.Graph[2] | map(objects.DataType)')"
}

@test "Arm NN's format takes time in proportion to a layer's kernels" {
	awk 'BEGIN {
		print "label name=net\nlabel name=gemm,type=clEnqueueNDRangeKernel,flags=2\nthread pid=1,tid=1\nbegin at=1,label=1"
		for (t = 10; t <= 600000; t += 10) print "kernel at=" t ",until=" t + 5 ",label=2,global=9"
		print "end at=" t
	}' | "$W/write_capture" > inftrace.data
	is 60000 "$(ulimit -t 3 && inftrace export --format armnn -o - | grep -c OpenClKernelTimer)"
}

@test "Arm NN's format keeps kernels, unknown times and inferences that differ in step" {
	"$W/write_capture" > inftrace.data <<- END
		label name=net
		label name=conv,type=Convolution2d,backend=GpuAcc
		label name=reshape,type=clEnqueueNDRangeKernel,flags=2
		label name=gemm,type=clEnqueueNDRangeKernel,flags=2
		thread pid=1,tid=1
		begin at=1000,label=1
		kernel at=1100,until=1200,label=3,global=9
		kernel at=1200,until=1500,label=4,global=8x4x2,local=2x2x1
		layer at=1050,until=1900,label=2
		end at=2000
		begin at=3000,label=1
		kernel at=3100,label=4,global=8x4x2,local=2x2x1
		layer at=3050,until=3900,label=2,flags=3
		end at=4000
		begin at=5000,label=1
		end at=5500
		begin at=6000,label=1
		end at=7000,flags=1
	END
	is '[["OpenClKernelTimer/0: reshape GWS[9,1,1]_#3",[0.1,0]],["OpenClKernelTimer/1: gemm GWS[8,4,2] LWS[2,2,1]_#3",[0.3,null]],["Wall clock time_#3",[0.85,null]]]' \
		"$(armnn '.[] | objects["Execute_#2"]["conv_ClConvolution2dWorkload_Execute_#3"] | values |
			to_entries[1:4] | map([.key, .value.raw])')"
	is '[[0.5],{"type":"Event"}]' "$(armnn '.["inference_measurements_#4"] | [.["Wall clock time_#4"].raw, .["Execute_#5"]]')"
	run -0 inftrace export --format armnn -o profile.json
	has "left out 1 inference" "$output"
}
