#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# These take the NPU away and lock the kernel down for good, so they have a 6.1 guest of their own.
# shellcheck disable=SC2016,SC2154
load ../../helpers
load ../../doctor

setup_file() {
	((IN_GUEST)) || skip "it changes the kernel"
}

doctor() {
	"$@" "$INFTRACE" doctor --timeout 5m
}

@test "doctor finds the NPU, tracefs though it is not mounted, and no uprobe_multi" {
	run -1 grep tracefs /proc/mounts
	run -0 doctor
	for row in "open kernel" uprobes scheduler "device calls" tracefs kprobes BTF "read NPU counters"; do
		verdict_is yes "$row"
	done
	has "Ethos-U65 as ethosu0" "$output"
	verdict_is no uprobe_multi
	has "linux-image-6.12" "$output"
	verdict_is no "read CPU counters"
	is "" "$(missing_options)"
}

@test "without root, doctor gives the setting that opens perf, and that works" {
	sysctl -q kernel.perf_event_paranoid=3
	run -0 doctor_as_nobody
	verdict_is root perf
	verdict_is root "show thread states"
	verdict_is root "NPU counters"
	eval "$(sed -n 's/^ *\$ sudo \(sysctl.*\)/\1/p' <<< "$output")"
	run -0 doctor_as_nobody
	verdict_is yes "show thread states"
}

@test "doctor lists the missing configuration lines, with and without a file to read" {
	local vendor_kernel=(hiding /sys/bus/event_source/devices /sys/kernel/btf -- "$W/refuse" bpf)

	run -0 doctor "${vendor_kernel[@]}"
	has "cannot be read" "$output"
	is "BPF_SYSCALL UPROBE_EVENTS KALLSYMS KPROBES KPROBE_EVENTS" "$(missing_options)"
	verdict_is no BTF
	verdict_is no "record any function,"
	verdict_is yes "record a command by the agent alone"

	mkdir -p /boot
	sed -E 's/^(CONFIG_(BPF_SYSCALL|UPROBE_EVENTS))=y/# \1 is not set/' "$MODULES/../build/.config" \
		> "/boot/config-$(uname -r)"
	run -0 doctor "${vendor_kernel[@]}"
	rm "/boot/config-$(uname -r)"
	is "BPF_SYSCALL UPROBE_EVENTS" "$(missing_options)"
	has '$ scripts/config -e BPF_SYSCALL -e UPROBE_EVENTS' "$output"
}

@test "under lockdown, and with no NPU, doctor says so, and record agrees" {
	rmmod ethosu_pmu
	unshare --mount sh -c 'mount -t securityfs none /sys/kernel/security &&
		echo confidentiality > /sys/kernel/security/lockdown'
	run -0 doctor
	has "lockdown is confidentiality" "$output"
	has "mokutil --disable-validation" "$output"
	verdict_is no "time kernel functions"
	verdict_is no "read NPU counters"
	is "" "$(missing_options)"
	verdict_is no uprobes
	verdict_is no "time ioctl"
	verdict_is yes "record a command by the agent alone"
	run -1 record --no-agent -- true
	has lockdown "$output"
	run -0 record -- true
	has lockdown "$output"
}
