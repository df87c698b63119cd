#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Layers that the agent takes round their uprobes.
# shellcheck disable=SC2016,SC2154
load helpers

HOOKED=(--runtime-file "$TESTS/workloads/hooked.ini")
ALL='[["a","b","c","a"]]'

names() {
	inferences 'map(select(.status == "ok") | .layers | map(.name)) | unique'
}

# traps RECORD_OPTION...: how many of 400 calls trap.
traps() {
	record -q "${HOOKED[@]}" "$@" "$W/hooked" counting 100 | tail -1
	is "100 ok" "$(statuses)"
	is "$ALL" "$(names)"
}

# bats test_tags=perf
@test "only an object's first call and a direct call take a trap, and every call is seen once" {
	local bypassed=103

	grep -qxE 'tsc|kvm-clock' /sys/devices/system/clocksource/clocksource0/current_clocksource || bypassed=400
	is $bypassed "$(traps --)"
	is 400 "$(traps --no-agent --)"
	is 400 "$(traps --layer-counters --)"
	is 400 "$(traps -- unshare --pid --fork --mount-proc)"
}

@test "arguments, results and exceptions pass a stub unchanged" {
	same_as_untraced "${HOOKED[@]}" -- "$W/hooked" throwing
	is '["ok","ok","ok","unwound","ok","ok","ok"]' "$(inferences 'map(.status)')"
	is "$ALL" "$(names)"
}

@test "an object in the place of another has its own name" {
	same_as_untraced "${HOOKED[@]}" -- "$W/hooked" reloading
	is '["abca","abca","abca","xyzx","xyzx","xyzx"]' "$(inferences 'map(.layers | map(.name) | add)')"
}

@test "a second copy of the file has its names too" {
	cp "$W/hooked" copy
	record -q "${HOOKED[@]}" -- sh -c '"$0" plain 3; ./copy plain 3' "$W/hooked" > /dev/null
	is "6 ok" "$(statuses)"
	is "$ALL" "$(names)"
}

@test "threads and a forked child have all their layers, in order" {
	same_as_untraced "${HOOKED[@]}" -- "$W/hooked" threads 5000
	is '[10000,0]' "$(report '[.inferences[0].count, .lost_events]')"
	is "$ALL" "$(names)"
	same_as_untraced "${HOOKED[@]}" -- "$W/hooked" forking
	is "9 ok" "$(statuses)"
	is "$ALL" "$(names)"
}

@test "a child that no fork handler ran in does not write as its parent" {
	same_as_untraced "${HOOKED[@]}" -- "$W/hooked" bare-forking
	is "$ALL" "$(names)"
}

@test "a child that a signal's handler forked returns into a stub unharmed" {
	same_as_untraced "${HOOKED[@]}" -- "$W/hooked" interrupted 10
}

@test "with both rings full, no inference that is ok lacks a layer" {
	start_record "${HOOKED[@]}" --ring-size 16K -- "$W/hooked" pausing 2000 > /dev/null
	stall_recorder_during_burst "2 ok"
	is true "$(report '.lost_events > 0')"
	is '[4]' "$(inferences 'map(select(.status == "ok") | .layers | length) | unique')"
	is '["a","b","c","a"]' "$(inferences '.[-1].layers | map(.name)')"
}

@test "after kill -9 of inftrace, the stubs go on giving the same results" {
	outlives_recorder "${HOOKED[@]}" -- "$W/hooked" pausing 1000000
}

@test "layers keep their order among the agent's OpenCL calls" {
	record -q -- "$W/stalls" kernel 200 > /dev/null
	is true "$(inferences 'all(.[].layers[]; .duration_ns > 0) and
		([.[].kernels[]?] | length > 0 and all(.layer != null))')"
}

@test "a second recorder says that it misses them" {
	start_record "${HOOKED[@]}" -- "$W/hooked" pausing > /dev/null
	await_file ready
	run -0 record "${HOOKED[@]}" -o second.data -d 10ms -p "$(child_of "$recorder")"
	has "Another inftrace launched" "$output"
}

@test "Arm NN has the same layers by either way" {
	local layers='map(.layers | map(del(.start_ns, .duration_ns, .thread_ns)))'

	record -q -- "$W/armnn_app" reload 3 > /dev/null
	inferences "$layers" > bypassed
	record -q --no-agent -- "$W/armnn_app" reload 3 > /dev/null
	inferences "$layers" | diff bypassed -
}
