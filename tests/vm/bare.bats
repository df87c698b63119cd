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

	is 3 "$(cat /proc/sys/kernel/perf_event_paranoid)"
	hiding /sys/bus/event_source/devices bpf
	as+=("${NOBODY[@]}")
	record_as -q -o bare.data -- "$P/armnn_app" quiet 2
	mv bare.data inftrace.data
	is "$expected" "$(layers)"
	is '[true,true]' "$(report '.notes | [(.[0] | test("has no uprobes")), (.[1] | test("perf events were refused"))]')"
}

# The figures are those that uprobes give in system.bats. Compiling a kernel takes an emulator half a
# minute, so that is left to WITH_KERNELS=1.
@test "OpenCL has its commands and device times with no BPF" {
	hiding /sys/bus/event_source/devices bpf
	if ((WITH_KERNELS)); then
		record -q -- "$P/opencl_app" pipeline 2
		expected=$(commands)
		record_as -q -- "$P/opencl_app" pipeline 2
		is "$expected" "$(commands)"
	fi
	record_as -q -- "$P/opencl_app" transfers
	is '[14,1880,true]' "$(report '.transfers | [(map(.count) | add), (map(.bytes) | add), all(.sum_ns > 0)]')"
}
