#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# record -a probes everyone, so it is tested only in a guest.
# shellcheck disable=SC2154
# bats file_tags=guest
load ../helpers

setup_file() {
	((IN_GUEST)) || skip "system-wide tracing is tested only in a guest"
}

@test "-a traces running processes and those that start later" {
	start "$W/armnn_app" waiting 2 > early.json
	await_file ready
	start_record -a
	await_recording
	touch go
	wait "$pid"
	"$W/armnn_app" plain 3 > late.json
	# An idle agent has been met before its program runs.
	cp "$BUILD/agent.so" libinftrace-agent.so
	env LD_PRELOAD="$PWD/libinftrace-agent.so" grep -q /run/inftrace/gate- /proc/self/maps
	kill -INT "$recorder"
	wait "$recorder"
	is "$(jq -sc 'map([.pid, "ok", 11])' early.json late.json)" \
		"$(inferences 'map([.pid, .status, (.layers | length)])')"
	is '[null,null,"conv1","conv1","conv1"]' "$(inferences 'map(.layers[1].name)')"
}

@test "-a with a command lasts as long as the command" {
	start "$W/lifecycle" threads 1 > /dev/null
	await_file ready
	record -q -a --inference "$W/lifecycle:own_infer" -- sh -c "touch go; tail -s 0.1 --pid $pid -f /dev/null"
	is "3 ok" "$(statuses)"
	is "[$pid]" "$(inferences 'map(.pid) | unique')"
}

@test "the kernel's BTF is not needed" {
	unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh \
		"$INFTRACE" record -q "${OWN[@]:0:2}" -- "$W/lifecycle" plain 2
	is "2 ok" "$(statuses)"
}

@test "it picks the kind of uprobe that this kernel has" {
	run -0 record "${OWN[@]:0:2}" -- "$W/lifecycle" fork 2
	is "2 ok" "$(statuses)"
	if [[ $(uname -r) == 6.1.* ]]; then
		has "own_infer" "${output%%slow without uprobe_multi*}"
		has "slow without uprobe_multi" "$output"
		UPROBES=multi run -1 record -- true
		has "no working uprobe_multi" "$output"
	else
		[[ $output != *uprobe_multi* ]]
	fi
}

@test "-a sees the OpenCL calls of a process that starts later" {
	start_record -a
	await_recording
	"$W/opencl_app" transfers
	kill -INT "$recorder"
	wait "$recorder"
	is '[14,1880]' "$(report '.transfers | [(map(.count) | add), (map(.bytes) | add)]')"
}
