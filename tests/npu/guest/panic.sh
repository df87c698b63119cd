#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# panic.sh KERNEL_FOLDER BUILD: in the guest, records onto its disk until it makes the kernel panic.
set -eu

eventually() {
	for _ in {1..600}; do
		"$@" && return
		sleep 0.1
	done
	echo "never came true: $*"
	exit 1
}

switches() {
	awk '/^voluntary/ { print $2 }' "/proc/$1/status"
}

has_gone_on() {
	(($(switches "$1") > $2 + 20))
}

waits_for_disk() {
	grep -q vfs_write "/proc/$1"/task/*/stack
}

has() {
	grep -aq "$@"
}

for module in "$1"/disk/*.ko "$1/npu/vnpu.ko"; do
	insmod "$module"
done
mkdir /run/disk
# So that only inftrace's own syncs reach the disk.
sysctl -q vm.dirty_writeback_centisecs=0
mount -t ext4 -o commit=600 /dev/vda /run/disk

export PATH=$2:$2/workloads:$PATH
inftrace record -q -o /run/disk/plain --inference vnpu_app:infer --inference camera:infer -- \
	sh -c 'vnpu_app plain hang & camera 1000000' > /dev/null &
plain=$!
inftrace record -q -o /run/disk/bounded --max-size 1M --inference camera:infer -- camera 1000000 &
bounded=$!
eventually has -s vnpu_wait_job /run/disk/plain
eventually has -s infer /run/disk/bounded

# No storage is slower than a frozen one.
fsfreeze --freeze /run/disk
for recorder in $plain $bounded; do
	eventually waits_for_disk "$recorder"
	eventually has_gone_on "$recorder" "$(switches "$recorder")"
done
fsfreeze --unfreeze /run/disk

# The freeze synced all. What comes now is to be lost unless inftrace syncs it.
sleep 4
read -r uptime _ < /proc/uptime
echo "<0>uptime $uptime" > /dev/kmsg
echo c > /proc/sysrq-trigger
