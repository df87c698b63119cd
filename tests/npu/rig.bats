#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Tests that boot a guest of their own.
# shellcheck disable=SC2154
load ../helpers

in_rig() {
	"$TESTS/npu/run.sh" "$BUILD/vm/$1" "${@:2}"
}

binds_on_arm64() {
	local counts="$((0x5000)) $((0x3000)) $((0x77)) 0"

	run -0 in_rig "$1-arm64" sh "$TESTS/npu/guest/arm64.sh" "$BUILD/npu/npu_count-arm64"
	is "aarch64 npu@f0000000 Ethos-U65 $counts $counts" "${lines[*]}"
}

@test "arm64 Linux 6.1 binds the module from a device tree and reads it" {
	binds_on_arm64 6.1
}

@test "arm64 Linux 6.12 binds the module from a device tree and reads it" {
	binds_on_arm64 6.12
}

@test "an access to a powered-off NPU fails the run" {
	run -1 in_rig 6.12 sh -c 'cd /sys/bus/platform/devices/npu.0 && echo on > power/control &&
		echo 3000 0 > poke && echo 180 0 > poke && echo survived'
	has survived "$output"
	has "wrote 0x180 of NPU 0, which is powered off" "$output"
}

@test "a kernel warning fails the run" {
	run -1 in_rig 6.12 sh -c 'echo "WARNING: from the test" > /dev/kmsg'
	has "The kernel complained" "$output"
}

@test "after a panic, captures hold all but the last two seconds, and a frozen disk stalls no recorder" {
	PATH=$PATH:/usr/sbin
	mke2fs -q -t ext4 disk 32M
	DISK=$PWD/disk QEMU_WRAPPER=$TESTS/npu/with_disk.sh run -1 "$TESTS/vm/run.sh" "$BUILD/vm/6.12" \
		"$TESTS/npu/guest/panic.sh" "$BUILD/vm/6.12" "$BUILD"
	has "Kernel panic" "$output"
	panic=$(grep -oP 'uptime \K[0-9.]+' <<< "$output")
	e2fsck -y -E journal_only disk
	for capture in bounded plain; do
		debugfs -R "dump $capture inftrace.data" disk
		is '[true,0,0]' "$(report '[.truncated, .damaged_chunks, .lost_events]')"
		lost=$(inferences "$panic - (map(select(.status == \"ok\") | .start_ns + .duration_ns) | max) / 1e9")
		echo "# $capture lacks $lost s" >&3
		is true "$(jq -n "$lost < 2")"
		is true "$(inferences 'map(.id) | sort == [range(1; length + 1)]')"
	done
	is '["blocked","ioctl 0x80285602 on /dev/vnpu","vnpu_wait_job"]' "$(report 'first(.stuck[].stacks[] | select(.call)) |
		[.state, .call, (.frames[0] | sub("[+.].*"; ""))]')"
}
