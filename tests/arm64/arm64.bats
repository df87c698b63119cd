#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Emulation is slow, so two guests record everything first, and this machine's inftrace reads it.
# The "new" one has Linux 6.12, 16 KB pages, BTI and pointer authentication. The "old" one has
# Linux 6.1, 4 KB pages and a Raspberry Pi 5's Cortex-A76.
# shellcheck disable=SC2016,SC2154
load ../helpers
load ../search

ARM64=$(realpath "$BUILD/arm64")
HIDDEN=(gcc-pie gcc-fixed gcc-shared clang-pie clang-relr)
STUBBED='stubbed stubbed-lazy passing throwing exiting tracing-back tail-calling switching'

# boot NAME KERNEL CPU JOB...
boot() {
	mkdir -p "$BATS_FILE_TMPDIR/$1"
	JOB_FOLDER=$BATS_FILE_TMPDIR/$1 ARM64_CPU=$3 "$TESTS/npu/run.sh" "$BUILD/vm/$2-arm64" \
		sh "$TESTS/arm64/guest.sh" "$ARM64" machine "${@:4}"
}

setup_file() {
	mkdir -p "$BATS_FILE_TMPDIR/new/stripped"
	for variant in "${HIDDEN[@]}"; do
		aarch64-linux-gnu-strip -o "$BATS_FILE_TMPDIR/new/stripped/$variant" "$ARM64/workloads/hidden-$variant"
	done
	boot new 6.12 max,pauth-impdef=on 'control O2 fixed guarded signed O0' landing npu search scalable \
		'convention convention-signed' 'armnn ref CpuRef' 'armnn neon CpuAcc' 'read_here neon' \
		'armnn alone CpuAcc --agent-only' 'hooked hooked hooked-guarded' "$STUBBED" \
		'probes sites --layer "libplugin.so:plugin_*" --inference "infer_[ct]*" "$W/control-signed"'
	boot old 6.1 cortex-a76 'control O2' landing npu calls 'convention convention' "$STUBBED" \
		'unwinders libgcc_s.so.1 libunwind.so.8 '"$ARM64/root/usr/lib/llvm-14/lib/libunwind.so.1"
}

# take GUEST/NAME: that job has succeeded, and its capture is the one that is read.
take() {
	job=$BATS_FILE_TMPDIR/$1
	is "0" "$(cat "$job.status")" || ! cat "$job.err"
	[[ ! -e $job.data ]] || cp "$job.data" inftrace.data
}

@test "the guests have the pages and the processors that the tests count on" {
	take new/machine
	[[ $(< "$job.out") == *" 16 kB"*" paca "*" bti"* ]]
	take old/machine
	[[ $(< "$job.out") == *" 4 kB"* && $(< "$job.out") != *" bti"* ]]
	has "feature: BTI, PAC" "$(readelf -n "$ARM64/workloads/control-guarded.so")"
	has retaa "$(aarch64-linux-gnu-objdump -d "$ARM64/workloads/control-signed")"
}

# What control.cpp does in its scenario "all". Only -O0 makes no tail call through a pointer.
CONTROL_FLOW='leave unwound exact unwound
leave ok exact exact
leave unwound exact unwound
leave ok exact exact
leave unwound exact unwound
leave ok exact exact
yielding ok exact exact exact
yielding ok exact exact exact
catching ok unwound exact
recurse ok exact exact exact exact exact
tail ok
tail_to_layer ok exact
tail_to_library ok
tail_by_pointer incomplete
cold ok
switch ok exact
overloaded ok exact
freeing ok
jump_table ok
with_gap ok exact exact
backtrace ok'

control_flow() {
	inferences 'map([(.model | ltrimstr("infer_")), .status, .layers[].end] | join(" "))[]' -r
}

@test "every way out of a function is seen, with BTI and pointer authentication too, and changes nothing" {
	local expected

	take new/control
	diff "${job%/*}/untraced.out" "$job.out"
	expected=$(printf '%s\n' "$CONTROL_FLOW"{,,,} "${CONTROL_FLOW/pointer incomplete/pointer ok}")
	is "$expected" "$(control_flow)"
	is true "$(inferences 'map(select(.model | test("tail$|cold|freeing|to_layer"))) | all(.duration_ns > 2e6)')"
}

@test "so it is with Linux 6.1's uprobes" {
	take old/control
	diff "${job%/*}/untraced.out" "$job.out"
	is "$CONTROL_FLOW" "$(control_flow)"
}

@test "an entry's probe moves past a signing prologue, to an instruction that the kernel emulates" {
	take new/sites
	grep -E ' \+[1-9][0-9]* adrp, emulated .* infer_catching$' "$job.out"
	grep -E ' br, emulated .* __longjmp_chk$' "$job.out"
}

@test "a function that could fail its caller's BTI check is probed only where there is no BTI" {
	take new/sites
	grep 'not probed.*BTI.*plugin_check' "$job.out"
	take new/landing
	is 3 "$(wc -l < "$job.out")"
	take old/landing
	is '[["plugin_check",3]]' "$(report '.layers | map([.name, .count])')"
}

@test "one description reads results in memory, structures and eight arguments on both architectures" {
	local layers='"made,seventh/eighth,first step,second step,nameless"'
	local expected="[[1,\"third\",\"ok\",$layers],[2,\"third\",\"failed\",$layers],[3,\"third\",\"unwound\",\"made\"],[4,\"third\",\"ok\",$layers]]"
	local filter='map([.tokens, .phase, .status, (.layers | map([.type, .name | values] | join("/")) | join(","))])'

	for guest in new old; do
		take $guest/convention
		is "$expected" "$(inferences "$filter")"
		is '[2]' "$(report '.calls | map(.count)')"
	done
	record -q --runtime-file "$TESTS/arm64/convention.ini" -- "$W/convention" batches 4
	is "$expected" "$(inferences "$filter")"
}

@test "vtables and strings find what nm does in stripped files, and tables end where the next begins" {
	for variant in "${HIDDEN[@]}"; do
		take "new/$variant"
		is 11 "$(truth_of "$ARM64/workloads/hidden-$variant" | wc -l)"
		is "$(truth_of "$ARM64/workloads/hidden-$variant")" "$(found_functions < "$job.out")"
		has "[names pointers] has 5 entries, from pIdle to pScale" "$(< "$job.out")"
		has "[names offsets] has 3 entries, from oIdle to oPool" "$(< "$job.out")"
		has "[names packed] has 4 entries, from sIdle to sScale" "$(< "$job.out")"
	done
}

@test "BPF reads the NPU's counters" {
	for guest in new old; do
		take $guest/npu
		is '[4096,4096,4096]' "$(inferences 'map(.counters.npu_total_cycles)')"
	done
}

# agrees_with_profiler GUEST/NAME BACKEND PREFIX
agrees_with_profiler() {
	take "$1"
	is "3 ok" "$(statuses)"
	is '[["conv1","relu1","pool1","conv2","relu2","add","pool2","dense","softmax"]]' \
		"$(inferences 'map(.layers[1:-1] | map(.name)) | unique')"
	is "[\"$2\"]" "$(inferences '.[0].layers[1:-1] | map(.backend) | unique')"
	is '[1,12,12,8]' "$(inferences '.[0].layers[6].outputs[0]')"
	is "$(jq -c '[.. | objects | keys_unsorted[] | capture("^(?<class>[A-Za-z0-9]+)_Execute_#").class][1:-1]' "$job.json")" \
		"$(inferences '.[0].layers[1:-1] | map("\($prefix)\(.type)Workload")' --arg prefix "$3")"
	# Its profiler starts after a layer's entry, and stops before the next.
	jq -f "$TESTS/armnn_profile.jq" "$job.json" > truth.json
	is true "$(inferences '[map(.layers[].duration_ns), $truth] | transpose |
		length == 33 and all(.[0] >= .[1])' --slurpfile truth truth.json)"
}

@test "Arm NN's layers on CpuRef have their names, and its profiler's classes and times" {
	agrees_with_profiler new/ref CpuRef Ref
}

@test "so they do on CpuAcc" {
	agrees_with_profiler new/neon CpuAcc Neon
}

@test "so they do with the agent alone" {
	agrees_with_profiler new/alone CpuAcc Neon
}

@test "a stub spares a layer its trap, also in code that BTI guards, and changes nothing" {
	take new/hooked
	is "103 103" "$(grep -x '[0-9]*' "$job.out" | xargs)"
	sed 's/^400$/103/' "${job%/*}/unhooked.out" | diff - "$job.out"
	is "212 ok, 2 unwound" "$(statuses)"
	is '["abca"]' "$(inferences 'map(select(.status == "ok") | .layers | map(.name) | add) | unique')"
}

@test "arguments, results, exceptions and backtraces pass the calls of the agent alone" {
	for guest in new old; do
		take $guest/stubbed
		diff "${job%/*}/unstubbed.out" "$job.out"
		has _start "$(< "$job.out")"
		is '["step_doubles","step_words","step_large"]' "$(inferences '.[0].layers[:3] | map(.name)')"
		is '["ok","unwound","unwound","unwound","ok","incomplete","ok"]' "$(inferences '.[:7] | map(.status)')"
		is true "$(inferences '.[7:] | length == 5 and all(.status == "ok")')"
	done
}

# Debian's libunwind has backtrace() on arm64, and leaves exceptions to GCC's.
@test "GCC's, libunwind's and LLVM's unwinder pass those calls" {
	take old/unwinders
	is "" "$(< "$job.err")"
	is "6 ok, 9 unwound" "$(statuses)"
	is 3 "$(grep -cx _start "$job.out")"
}

@test "a method that takes SVE registers gets no stub, which would cut them short" {
	take new/scalable
	is "8 of 8" "$(< "$job.out")"
	is '["Layer::run_plain"]' "$(report '.layers | map(.name | sub("[(].*"; ""))')"
}

@test "a capture from arm64 reads the same here" {
	take new/neon
	inftrace timeline --json | diff "$job-timeline.out" -
	inftrace report --json | diff "$job-report.out" -
	inftrace export --format chrome -o - | diff "$job-export.out" -
}

@test "calls on a node, the kernel's functions and wake-ups are read from arm64's registers" {
	take old/calls
	is '[["ioctl",21531,0],["ioctl",3222294017,-25],["poll",2,0],["poll",4,1],["select",null,0],["poll",2,-4]]' \
		"$(inferences '.[0].other_calls | map([.function, .request, .result])')"
	is '[["exact","ioctl 0x541b on /dev/ptmx"],["exact","ioctl 0xc0104e01 on /dev/ptmx"]]' \
		"$(inferences '.[0].spans | map(select(.call) | [.end, .call])')"
	is true "$(inferences 'any(.[0].states[]; .wake_up[0].name == "arch_timer")')"
}
