#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# System calls on a device's node, for which a terminal's master stands in.
# shellcheck disable=SC2016,SC2154
load helpers
load perfetto

APP=(-q --device /dev/ptmx --inference own_infer --layer own_layer)

@test "each call has its device, request and result, and its time is device_wait" {
	own=$(record "${APP[@]}" -- "$W/device_app" kinds)
	is '[["ioctl",21531,0,null],["ioctl",3222294017,-25,"ENOTTY"],["poll",2,0,null],["poll",4,1,null],["select",null,0,null],["poll",2,-4,"EINTR"]]' \
		"$(inferences '.[0].other_calls | map([.function, .request, .result, .error])')"
	is '[["/dev/ptmx",0]]' "$(inferences '.[0].other_calls | map([.device, .layer]) | unique')"
	# Two waits of 10 ms are on the node. The sleep after the last call is not.
	is '[true,true,true,true,null]' "$(inferences '.[0] | .breakdown_ns as $parts |
		[$parts.device_wait == (.other_calls | map(.duration_ns) | add), $parts.device_wait >= 2e7 and $parts.device_wait <= $own,
		$parts.layers >= 1e7, ($parts | add) == .duration_ns, .device_busy_ns]' --argjson own "$own")"

	is '["/dev/ptmx",3,1]' "$(report '.calls[] | select(.name == "poll on /dev/ptmx") | [.device, .count, .failed]')"
	has '"ioctl 0x541b on /dev/ptmx",1,' "$(inftrace report --csv calls)"
	has "1 failed  ioctl 0xc0104e01 on /dev/ptmx" "$(inftrace report)"
	has "ioctl 0xc0104e01 on /dev/ptmx: ENOTTY" "$(inftrace timeline)"
	inftrace export -o trace
	is "$(inferences '.[0].other_calls[] | "\(.start_ns) \(.duration_ns) \(.error // .result) 2"' -r)" \
		"$(query "select ts || ' ' || dur || ' ' || extract_arg(arg_set_id, 'debug.result') || ' ' || depth
			from slice where category = 'device' order by ts")"
}

@test "a wait that an interrupt ends has each step to the CPU, in every output" {
	record "${APP[@]}" -- "$W/device_app" kinds
	inferences '.[0].states | . as $states | [range(length) | select($states[.].wake_up) |
		{wait: $states[.], run: first($states[.:][] | select(.state == "running"))}]' > waits.json
	is '[true]' "$(jq -c 'map(.wait.wake_up as $steps | ($steps[0].step | endswith("interrupt")) and $steps[0].delay_ns == null and
		($steps[-2:] | map([.step, .time_ns])) == [["woken", .wait.start_ns + .wait.duration_ns], ["running", .run.start_ns]] and
		($steps | map(.delay_ns) | add) == .run.start_ns - $steps[0].time_ns) | unique' waits.json)"
	total=$(jq 'map(.wait.wake_up[].delay_ns) | add' waits.json)
	is "$total" "$(report '.inferences[0].wake_ups | map(.until_running.sum_ns) | add')"
	has "the calling thread runs on CPU" "$(inftrace timeline)"
	has "Wake-ups of own_infer" "$(inftrace report)"
	has '"until_running"' "$(inftrace report --csv wake-ups)"
	inftrace export -o trace
	is "$total" "$(query "select sum(dur) from slice where category = 'wake_up'")"
	inftrace export --format chrome -i 1 -o trace.json
	is "$total" "$(jq '[.traceEvents[] | select(.cat == "wake_up") | .dur * 1000 | round] | add' trace.json)"
}

@test "a flight recorder's statistics have the calls and the wake-ups" {
	record "${APP[@]}" --keep-slower-than 1000s -- "$W/device_app" kinds
	is '[6,true]' "$(report '[(.calls | map(.count) | add), .inferences[0].wake_ups[0].until_woken.count > 0]')"
}

@test "a descriptor is followed through dup, reuse, fork and close" {
	record "${APP[@]}" -- "$W/device_app" reuse
	is '[1,1,0,1,1,0,0]' "$(inferences 'map(.other_calls | length)')"
}

@test "an anonymous descriptor counts by its name" {
	record "${APP[@]}" --device 'anon_inode:[timerfd]' -- "$W/device_app" anonymous
	is '[["poll","anon_inode:[timerfd]",1]]' "$(inferences '.[0].other_calls | map([.function, .device, .result])')"
	record "${APP[@]}" --device 'anon_inode:[eventfd]' -- "$W/device_app" anonymous
	is null "$(inferences '.[0].other_calls')"
}

@test "a call inside an OpenCL call is shown, and not counted twice" {
	record "${APP[@]}" -- "$W/device_app" opencl
	is '["clFlush","poll","clFinish","poll"]' "$(inferences '.[0].other_calls | map(.function)')"
	is "$(inferences '.[0].other_calls | [.[0, 2].duration_ns]')" \
		"$(inferences '.[0].breakdown_ns | [.opencl_calls, .device_wait]')"
}

@test "explain blames the device, and the call that grew" {
	record "${APP[@]}" -- "$W/device_app" stall 3
	is '["device","during select on /dev/ptmx in own_layer"]' \
		"$(inftrace explain -i 2 --json | jq -c '.causes[0] | [.cause, .detail]')"
}

@test "a program with no inferences has its calls, and another process's are left out" {
	start "$W/device_app" stall 100
	record -q --device /dev/ptmx -- "$W/device_app" loose 7
	is '[["ioctl 0x541b on /dev/ptmx",7,null]]' "$(report '.calls | map([.name, .count, .model])')"
	[[ $(report .notes) != *"Nothing was traced"* ]]
}

@test "a call that never ends has no duration and no result" {
	start "$W/device_app" hang
	await_file ready
	start_record "${APP[@]:1}" -p "$pid"
	await_recording
	touch go
	eventually grep -q poll "/proc/$pid/wchan"
	kill -INT "$recorder"
	wait "$recorder"
	is '["incomplete","poll",null,null]' "$(inferences 'last | [.status, (.other_calls[0] | .function, .duration_ns, .result)]')"
	has "poll on /dev/ptmx: no end seen" "$(inftrace timeline -i 1)"
}

@test "calls that were lost are counted, and their inference is incomplete" {
	start_record "${APP[@]}" --ring-size 64K -- "$W/device_app" burst 5000
	stall_recorder_during_burst "1 ok"
	is '["ok","incomplete","ok"]' "$(inferences 'map(.status)')"
	is true "$(report '.lost_events > 9000 and .lost_events <= 10000')"
}

@test "the agent alone has them too" {
	needs_root
	inftrace record -q --agent-only --device /dev/ptmx -- "$W/device_app" opencl
	is 2 "$(report '.calls[] | select(.device) | .count')"
}

@test "--device takes only what a descriptor can be" {
	run -1 record --device /dev/no-such-node -- true
	has "--device /dev/no-such-node: No such file" "$output"
	run -1 record --device /dev -- true
	has "not a character device" "$output"
	run -1 record --device anon_inode: -- true
	has "1 to 31 bytes" "$output"
}

@test "--kernel refuses a glob that matches nothing or too much, before it sets any probe" {
	run -1 record --kernel 'no_such_module:vfs_read' -- true
	has "matches no function" "$output"
	run -1 record --kernel vfs_read --kernel '*' -- true
	has "can time 64 functions, and '*' matches" "$output"
}
