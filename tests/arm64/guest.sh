#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
# guest.sh BUILD JOB...: in an arm64 guest, with BusyBox's shell, does jobs for the host to judge.
# Each leaves NAME.out, NAME.err and NAME.status in the job's folder, and NAME.data if it records.
# shellcheck disable=SC2016,SC2317
inftrace=$1/inftrace
W=$1/workloads
here=$(dirname "$(realpath "$0")")

mkdir -p /usr/lib/aarch64-linux-gnu /run/work
mount --bind "$1/root/usr/lib/aarch64-linux-gnu" /usr/lib/aarch64-linux-gnu
ln -sf aarch64-linux-gnu/ld-linux-aarch64.so.1 /usr/lib
cd /run/work || exit
shift

# keep NAME COMMAND...
keep() {
	name=$1
	shift
	"$@" > "$name.out" 2> "$name.err"
	echo $? > "$name.status"
}

# record NAME OPTION...
record() {
	capture=$1
	shift
	keep "$capture" "$inftrace" record -q -o "$capture.data" "$@"
}

machine() {
	keep machine awk '/^(KernelPageSize|Features)/ && !seen[$1]++' /proc/self/smaps /proc/cpuinfo
}

# control BUILD...: runs them one after the other, in one capture.
control() {
	each='for build; do "$0/control-$build" all 1 || exit; done'
	keep untraced sh -c "$each" "$W" "$@"
	record control --inference 'control*:infer*' --layer 'control*:layer*' -- sh -c "$each" "$W" "$@"
}

landing() {
	record landing --layer 'libplugin.so:plugin_[cl]*' -- "$W/control-guarded" null-check
}

# convention PROGRAM
convention() {
	record convention --runtime-file "$here/convention.ini" -- "$W/$1" batches 4
}

# hooked PROGRAM...: each prints its result, and how many of 400 calls have trapped.
hooked() {
	each='for program; do "$0/$program" counting 100 && "$0/$program" throwing || exit; done'
	keep unhooked sh -c "$each" "$W" "$@"
	record hooked --runtime-file "$here/../workloads/hooked.ini" -- sh -c "$each" "$W" "$@"
}

# stubbed PROGRAM SCENARIO...: with a library that signs its return addresses.
stubbed() {
	program=$W/$1
	shift
	each='for scenario; do LD_LIBRARY_PATH=${0%/*}/signed "$0" "$scenario" || exit; done'
	keep unstubbed sh -c "$each" "$program" "$@"
	record stubbed --agent-only --inference 'libstubbed*:infer*' --layer 'libstubbed*:step_*' -- \
		sh -c "$each" "$program" "$@"
}

scalable() {
	record scalable --agent-only --layer 'scalable:Layer::run_*' -- "$W/scalable"
}

calls() {
	record calls --device /dev/ptmx --kernel tty_ioctl --inference own_infer -- "$W/device_app" kinds
}

# unwinders LIBRARY...: each is preloaded, as an exception and a backtrace pass the agent's calls.
unwinders() {
	each='for library; do (export LD_PRELOAD=$LD_PRELOAD:$library; "$0" throwing && "$0" tracing-back) || exit; done'
	record unwinders --agent-only --inference 'libstubbed*:infer*' --layer 'libstubbed*:step_*' -- \
		sh -c "$each" "$W/stubbed-lazy" "$@"
}

npu() {
	record npu --inference infer_on_npu -- \
		sh -c 'exec "$0" npu 3 > /sys/bus/platform/devices/f0000000.npu/poke' "$W/convention"
}

# probes NAME OPTION...
probes() {
	listing=$1
	shift
	keep "$listing" "$inftrace" probes "$@"
}

search() {
	for file in /run/job/stripped/*; do
		probes "${file##*/}" --runtime-file "$here/../workloads/hidden.ini" "$file"
	done
}

# armnn NAME BACKEND OPTION...
armnn() {
	capture=$1 backend=$2
	shift 2
	BACKEND=$backend record "$capture" "$@" -- "$W/armnn_app" profiled 3
	mv profile.json "$capture.json"
}

# read_here NAME
read_here() {
	keep "$1-timeline" "$inftrace" timeline --json "$1.data"
	keep "$1-report" "$inftrace" report --json "$1.data"
	keep "$1-export" "$inftrace" export --format chrome -o - "$1.data"
}

for job; do
	eval "$job"
done
cp ./* /run/job
