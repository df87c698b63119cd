#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# What a kernel lacks is tested in a guest, by vm/doctor/.
# shellcheck disable=SC2016,SC2154
load helpers
load doctor

setup_file() {
	needs_root
}

@test "doctor says that root can record here, and on which OpenCL device" {
	run -0 --separate-stderr env -u OCL_ICD_VENDORS "$INFTRACE" doctor --timeout 5m
	is "" "$stderr"
	for row in privileges agent perf BPF uprobes scheduler OpenCL "record any function," \
		"show OpenCL device times"; do
		verdict_is yes "$row"
	done
	has "$(sed -n 's/^model name.*: //p;T;q' /proc/cpuinfo)" "$output"
	[[ $output != *"takes no layers"* ]]
}

@test "without root, doctor says what needs it, and does not blame the kernel" {
	run -0 doctor_as_nobody
	verdict_is root privileges
	verdict_is root uprobes
	verdict_is yes "record a command by the agent alone"
	verdict_is root "record any function,"
	has '$ sudo inftrace doctor' "$output"
	[[ $(missing_options) != *@(UPROBE|BPF)* ]]
}

@test "doctor tells a container's root from the machine's" {
	run -0 setpriv --bounding-set -all "$INFTRACE" doctor
	verdict_is no privileges
	verdict_is no uprobes
	has '$ docker run --privileged' "$output"
	run -1 setpriv --bounding-set -all "$INFTRACE" record --no-agent -- true
}

@test "an OpenCL driver that crashes, exits or hangs is named as broken, and doctor goes on" {
	OCL_ICD_VENDORS=$W/libbroken.so run -0 inftrace doctor
	has "the driver is broken: a crash (Segmentation fault)" "$output"
	OCL_ICD_VENDORS=$W/libbroken.so FAULT="exit" run -0 inftrace doctor
	has "the driver is broken: it ended the process" "$output"
	OCL_ICD_VENDORS=$W/libbroken.so FAULT=hang run -0 inftrace doctor --timeout 4s
	has "the driver is broken: no answer in 4 s" "$output"
	verdict_is no "show OpenCL device times"
	verdict_is yes "read captures"
	[[ $output != *noise* ]]
}

@test "doctor names the package for a loader with no driver" {
	run -0 inftrace doctor
	has "libOpenCL.so.1 finds no driver" "$output"
	has '$ sudo apt install ocl-icd-libopencl1' "$output"
}

@test "where the agent cannot be put, doctor's command mends that" {
	run -0 unshare --mount bash -c 'exec 9< "$0"; mount -t tmpfs -o noexec none /tmp
		/proc/self/fd/9 doctor > /tmp/before
		grep "mounted noexec" /tmp/before &&
		eval "$(sed -n "/remount/{ s/^ *\$ //; s/sudo //gp }" /tmp/before)" && /proc/self/fd/9 doctor' "$INFTRACE"
	has "  no " "${lines[0]}"
	output=${output#*$'\n'}
	verdict_is yes agent
}

@test "with no /sys, doctor says to mount it, and does not blame the kernel" {
	run -0 hiding /sys -- "$INFTRACE" doctor
	verdict_is no uprobes
	verdict_is no "CPU counters"
	is 1 "$(grep -cF '$ sudo mount -t sysfs sysfs /sys' <<< "$output")"
	[[ $(missing_options) != *UPROBE* ]]
}

@test "an Ethos-U with no PMU gets the remedy for its kind of device-tree node" {
	with_node() {
		hiding /sys/bus/platform/devices -- sh -c 'mkdir /sys/bus/platform/devices/npu &&
			echo "OF_COMPATIBLE_0=$1" > /sys/bus/platform/devices/npu/uevent && "$0" doctor' "$INFTRACE" "$1"
	}
	run -0 with_node arm,ethos-u65
	has "inftrace-dkms" "$output"
	has '$ sudo modprobe ethosu_pmu' "$output"
	run -0 with_node arm,ethosu
	has "a coprocessor owns" "$output"
	[[ $output != *inftrace-dkms* ]]
}
