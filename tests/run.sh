#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# run.sh BUILD SUITE: runs one suite into BUILD/tap/. "make test" runs them side by side.
# run.sh BUILD verdict: counts them all. A skipped test fails, because each can run here or in a guest.
set -euo pipefail

export BUILD=$1
suite=$2

with_bpf() {
	if [[ -e /sys/bus/event_source/devices/uprobe ]] && bpftool prog list > /dev/null; then
		env "$@"
	else
		tests/vm/run.sh "$BUILD/vm/6.12" env BUILD="$BUILD" "$@"
	fi
}

units() {
	for unit in "$BUILD"/sanitized/tests/unit/*_test; do
		CMOCKA_MESSAGE_OUTPUT=tap "$unit" || echo "not ok - $unit"
	done
}

run_suite() {
	local kernel=$BUILD/vm/${suite#*-} files

	case $suite in
	units) units ;;
	host) with_bpf bats --tap tests/*.bats ;;
	runtime-*) with_bpf bats --tap "tests/runtimes/${suite#*-}.bats" ;;
	sanitized)
		with_bpf INFTRACE="$BUILD/sanitized/inftrace" \
			bats --tap tests/{armnn,descriptions,search,target,opencl}.bats
		;;
	perf) with_bpf UPROBES=perf BUILDS=O2 bats --tap --filter-tags perf tests/*.bats ;;
	guest-*)
		mapfile -t files < <(grep -l 'test_tags=.*guest' tests/*.bats)
		tests/vm/run.sh "$kernel" env BUILD="$BUILD" BUILDS=O2 bats --tap --filter-tags guest \
			"${files[@]}" tests/vm
		;;
	npu-*) tests/npu/run.sh "$kernel" env BUILD="$BUILD" bats --tap tests/vm/npu ;;
	doctor) tests/npu/run.sh "$BUILD/vm/6.1" env BUILD="$BUILD" bats --tap tests/vm/doctor ;;
	driver-*) NPUS=3 tests/npu/run.sh "$kernel" env BUILD="$BUILD" bats --tap tests/npu/pmu.bats ;;
	arm64) bats --tap tests/arm64 ;;
	rig) bats --tap tests/npu/rig.bats ;;
	*) false ;;
	esac
}

count() {
	cat "$BUILD"/tap/*.tap | grep -c "$1" || true
}

if [[ $suite == verdict ]]; then
	(cd "$BUILD/tap" && grep -HE -A25 '^not ok|^ok.* # skip' ./*.tap | grep -vE '\.tap-ok ') || true
	failed=$(count '^not ok')
	skipped=$(count '^ok.* # skip')
	echo "$(($(count '^ok') - skipped)) passed, $failed failed, $skipped skipped"
	((!failed && !skipped))
	exit
fi

mkdir -p "$BUILD/tap"
log=$BUILD/tap/$suite.tap
TIMEFORMAT='in %0R s, of which %0U + %0S on a CPU'
took=$({ time run_suite &> "$log" || echo "not ok - the suite $suite" >> "$log"; } 2>&1)
echo "$suite: $(grep -c '^ok' "$log" || true) passed, $(grep -c '^not ok' "$log" || true) failed, $took"
