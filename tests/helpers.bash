# SPDX-License-Identifier: BSD-2-Clause
# Each test runs in an empty folder. UPROBES picks the kind of probe, and BUILD the build to test.
bats_require_minimum_version 1.5.0

TESTS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
BUILD=${BUILD:-$TESTS/../build}
W=$BUILD/workloads
INFTRACE=${INFTRACE:-$BUILD/inftrace}
CONTROL=(--inference 'control*:infer*' --layer 'control*:layer*')
OWN=(--inference own_infer --layer own_layer --inference plugin_infer --layer plugin_layer)
export W CONTROL OWN
# The tests may themselves run under sudo.
unset SUDO_UID SUDO_GID SUDO_USER

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	started=()
}

teardown() {
	touch go stop resumed
	((!${#started[@]})) || kill -KILL "${started[@]}" 2> /dev/null || true
}

inftrace() {
	"$INFTRACE" "$@"
}

needs_root() {
	((!EUID)) || skip "BPF needs root"
}

record() {
	needs_root
	"$INFTRACE" record --uprobes "${UPROBES:-auto}" "$@"
}

# Runs a program in the background, and leaves its id in $pid.
start() {
	"$@" 3>&- &
	pid=$!
	started+=("$pid")
}

# The same for record. Its id is in $recorder, and its messages go to record.log.
start_record() {
	needs_root
	"$INFTRACE" record --uprobes "${UPROBES:-auto}" "$@" 2> record.log 3>&- &
	recorder=$!
	started+=("$recorder")
}

eventually() {
	for _ in {1..1200}; do
		"$@" && return
		sleep 0.05
	done
	echo "never came true: $*"
	return 1
}

await_file() {
	eventually test -e "$1"
}

await_recording() {
	eventually grep -q recording record.log
}

child_of() {
	pgrep -P "$1"
}

# is EXPECTED ACTUAL
is() {
	[[ $1 == "$2" ]] || ! printf 'expected: %s\nactual:   %s\n' "$1" "$2"
}

# has PART TEXT
has() {
	[[ $2 == *"$1"* ]] || ! printf 'expected a part: %s\nin: %s\n' "$1" "$2"
}

# A jq filter on the array of all inferences, with any further arguments for jq.
inferences() {
	inftrace timeline --json | jq -sc "${@:2}" "$1"
}

report() {
	inftrace report --json "${@:2}" | jq -c "$1"
}

# How many inferences have each status, as in "3 ok" or "1 incomplete, 2 ok".
statuses() {
	inferences 'group_by(.status) | map("\(length) \(.[0].status)") | join(", ")' -r
}

# same_as_untraced RECORD_OPTION... -- COMMAND...: output and status are the same when recorded.
same_as_untraced() {
	local options=() plain=0 traced=0

	needs_root
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	shift
	"$@" > plain.out || plain=$?
	record -q "${options[@]}" -- "$@" > traced.out || traced=$?
	is "$plain" "$traced"
	diff plain.out traced.out
}

# outlives_recorder RECORD_OPTION... -- PROGRAM SCENARIO COUNT: it prints the same after a kill -9.
outlives_recorder() {
	start_record "$@" > traced.out
	await_file ready
	pid=$(child_of "$recorder")
	kill -KILL "$recorder"
	touch go resumed
	eventually test ! -e "/proc/$pid/exe"
	"${@: -3}" | diff - traced.out
}

statuses_are() {
	[[ $(statuses 2> /dev/null) == "$1" ]]
}

# Once the capture has these statuses, runs a workload's burst with the recorder stopped, to its end.
stall_recorder_during_burst() {
	await_file ready
	eventually statuses_are "$1"
	kill -STOP "$recorder"
	touch go
	await_file "done"
	kill -CONT "$recorder"
	sleep 1
	touch resumed
	wait "$recorder"
}
