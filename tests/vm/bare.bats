#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# A guest has no PMU, and Debian's kernel refuses perf to users. The rest is hidden from the recorder.
# shellcheck disable=SC2016,SC2034,SC2154
# bats file_tags=guest
load ../helpers
load ../unprivileged

# Sets $as to the words that run a recorder with these folders empty, and these calls missing.
hiding() {
	as=(unshare --mount sh -c 'for folder in $0; do mount -t tmpfs none "$folder" || exit; done; exec "$@"'
		"$1" "$P/refuse" "$2")
}

@test "with no BTF, tracefs or PMU there are layers and thread states, and with no BPF or perf the same layers" {
	((IN_GUEST)) || skip "it needs Debian's kernel"
	[[ ! -e /sys/bus/event_source/devices/cpu ]]
	hiding "/sys/kernel/btf /sys/kernel/tracing /sys/kernel/debug" fsopen
	record_as -q -- "$P/armnn_app" quiet 2
	is "2 ok" "$(statuses)"
	is '[[],true]' "$(report '[.notes, .inferences[0].thread_avg_ns.blocked >= 0]')"
	expected=$(layers)

	hiding /sys/bus/event_source/devices bpf
	record_as -q -- "$P/armnn_app" quiet 2
	is "$expected" "$(layers)"
	is '[true,true]' "$(report '[(.notes[0] | test("has no uprobes")), .inferences[0].thread_avg_ns.running > 0]')"

	is 3 "$(cat /proc/sys/kernel/perf_event_paranoid)"
	lacking root
	record_as -q -- "$P/armnn_app" quiet 2
	is "$expected" "$(layers)"
	has "perf events were refused" "$(report '.notes[1]')"
}

# WITH_KERNELS=1 runs kernels too. Compiling them takes an emulator 35 s.
@test "OpenCL has the same commands with no BPF as -a gets from a service's idle agent" {
	local scenario=(transfers)

	((IN_GUEST)) || skip "system-wide tracing is tested only in a guest"
	((!WITH_KERNELS)) || scenario=(pipeline 2)
	start_record -a
	await_recording
	LD_PRELOAD=$AGENT "$P/opencl_app" "${scenario[@]}"
	kill -INT "$recorder"
	wait "$recorder"
	expected=$(commands)
	is true "$(report '.transfers + .kernels | length > 1 and all(.sum_ns > 0)')"
	hiding /sys/bus/event_source/devices bpf
	record_as -q -- "$P/opencl_app" "${scenario[@]}"
	is "$expected" "$(commands)"
	is true "$(report '.transfers + .kernels | all(.sum_ns > 0)')"
}
