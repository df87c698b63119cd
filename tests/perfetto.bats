#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Exports, as Perfetto's own trace processor reads them.
# shellcheck disable=SC2016
load helpers
load perfetto

# The trace has no fault, and each of the timeline's spans at its time and on its thread.
check_export() {
	inftrace export -o trace "$@"
	is "" "$(query "select name from stats where value and (severity != 'info' or name glob '*error*'
			or name glob '*skipped*')
		union all select 'unended ' || name from slice where dur < 0")"
	diff <(inftrace timeline --json "$@" | jq -r '.pid as $pid |
			"\($pid) inference \(.start_ns) \(.duration_ns)",
			(.layers[] | "\($pid) layer \(.start_ns) \(.duration_ns)")' | sort) \
		<(query "select pid || ' ' || category || ' ' || ts || ' ' || dur from slice
			left join thread_track on track_id = thread_track.id left join thread using (utid)
			left join process_track on track_id = process_track.id
			join process on process.upid = ifnull(thread.upid, process_track.upid)
			where category in ('inference', 'layer')" | sort)
}

@test "slices nest as driver, inference and layer, and carry their arguments" {
	cp "$TESTS/captures/v1-driver.data" inftrace.data
	check_export
	is "driver>inference 15,inference>layer 176" "$(query "select above.category || '>' || below.category
		|| ' ' || count(*) from slice below join slice above on below.parent_id = above.id
		group by above.category" | paste -sd,)"
	is "Convolution2d 1 ok armnn" "$(query "select distinct extract_arg(layer.arg_set_id, 'debug.type')
		|| ' ' || extract_arg(layer.arg_set_id, 'debug.position')
		|| ' ' || extract_arg(above.arg_set_id, 'debug.status')
		|| ' ' || extract_arg(above.arg_set_id, 'debug.runtime')
		from slice layer join slice above on layer.parent_id = above.id where layer.name = 'conv1'")"
}

@test "-i and --slowest export only those inferences, in their driver calls" {
	cp "$TESTS/captures/v1-driver.data" inftrace.data
	check_export --slowest 2
	check_export -i 5
	is "$(inferences '.[4].driver_overhead_ns')" \
		"$(query "select extract_arg(arg_set_id, 'debug.overhead_ns') from slice where category = 'driver'")"
}

@test "odd layer names stay text" {
	cp "$TESTS/captures/v1-odd-names.data" inftrace.data
	check_export -i 1
	is "$(inferences '.[0].layers[] | .name // .type' -r)" \
		"$(query "select name from slice where category = 'layer' order by ts")"
}

@test "processes and threads have tracks with their names" {
	record -q -- "$W/armnn_app" threads 20 > /dev/null
	check_export
	is "armnn_app/armnn_app,armnn_app/worker" "$(query "select process.name || '/' || thread.name
		from thread_track join thread using (utid) join process using (upid)
		where thread_track.id in (select track_id from slice) order by 1" | paste -sd,)"
}

@test "slices have their details, and a worker's layers are on its thread" {
	sed 's/name=net.tflite/&,phase=prompt/; s/^begin.*/&,tokens=7/' "$TESTS/delegated.script" |
		"$W/write_capture" > inftrace.data
	inftrace export -o trace
	is "10 conv backend=NPU input_types=float32,?,int32 inputs=[[1,32,32,3],null,[]] output_types=float32 outputs=[[1,-1]]
10 net.tflite phase=prompt tokens=7
11 right backend=NPU inference=1" "$(query "select tid || ' ' || name || ' ' || group_concat(argument, ' ') from (
			select tid, slice.name, substr(key, 7) || '=' || display_value as argument from slice
			join args using (arg_set_id) join thread_track on track_id = thread_track.id join thread using (utid)
			where ts < 2000 and slice.name in ('net.tflite', 'conv', 'right') and (key glob '*put*'
			or substr(key, 7) in ('backend', 'phase', 'tokens', 'inference')) order by 2, 3)
		group by name")"
}

@test "inferences that overlap on one thread keep their durations" {
	record -q "${CONTROL[@]}" -- "$W/control-O2" swapcontext 3
	check_export
}

@test "a trace of many chunks is whole" {
	record -q "${OWN[@]:0:4}" -- "$W/lifecycle" plain 20000
	is "20000 ok" "$(statuses)"
	check_export
}

@test "a compressed trace is whole, with tracks and times of every width" {
	"$W/big_capture" spans=20000 threads=150 layers=20 models=3 start=34359000000 > inftrace.data
	check_export
	(($(stat -c %s trace) < 20000 * 30))
	run -1 inftrace export -o /dev/full
	has "No space left" "$output"
}

@test "each kernel is on its queue's track, with an arrow from its enqueue in its layer" {
	record -q --inference infer --layer 'opencl_app:layer_*' -- "$W/opencl_app" pipeline 3 > /dev/null
	check_export
	is "$(inferences '.[].kernels[] | "layer_compute clEnqueueNDRangeKernel twice 64x1 \(.start_ns) \(.end_ns)"' -r)" \
		"$(query "select layer.name || ' ' || call.name || ' ' || run.name || ' '
			|| extract_arg(run.arg_set_id, 'debug.global') || ' ' || run.ts || ' ' || (run.ts + run.dur)
			from flow join slice call on slice_out = call.id join slice run on slice_in = run.id
			join slice layer on call.parent_id = layer.id join track on run.track_id = track.id
			where run.category = 'kernel' and track.name glob 'OpenCL queue 0 on *' order by run.ts")"
	is 9 "$(query 'select count(*) from flow')"
}

@test "kernels of many queues keep their durations" {
	record -q --inference infer -- "$W/opencl_app" threads
	check_export
	diff <(inferences '.[].kernels[] | .end_ns - .start_ns' | sort -n) \
		<(query "select dur from slice where category = 'kernel' order by dur")
	is 4 "$(query "select count(distinct track_id) from slice where category = 'kernel'")"
}

@test "an NPU's counters, jobs, waits and tracepoints are in one trace" {
	cp "$TESTS/captures/v1-npu.data" inftrace.data
	check_export
	is "$(inferences '.[] | "\(.start_ns) \(.counters.npu_active_cycles)"' -r)" \
		"$(query "select ts || ' ' || cast(value as int) from counter
			join counter_track on track_id = counter_track.id
			where name glob 'npu_active_cycles*' and value order by ts")"
	is "$(inferences '.[].jobs[] | "\(.queued_ns) \(.start_ns) \(.end_ns)"' -r)" \
		"$(query "select call.ts || ' ' || job.ts || ' ' || (job.ts + job.dur) from flow
			join slice call on slice_out = call.id join slice job on slice_in = job.id
			where job.category = 'job' order by job.ts")"
	is "$(inferences '.[].tracepoints[] | "\(.time_ns) \(.fields.driver) \(.fields.seqno)"' -r)" \
		"$(query "select ts || ' ' || extract_arg(arg_set_id, 'debug.driver') || ' '
			|| extract_arg(arg_set_id, 'debug.seqno') from slice where category = 'tracepoint' order by ts")"
}
