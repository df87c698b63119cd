#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Inferences that do not end, against the kernel's own view of their threads.
# shellcheck disable=SC2016,SC2154
load helpers
load perfetto

# hang SCENARIO RECORD_OPTION...
hang() {
	mkfifo fifo
	start "$W/stuck" "$1"
	await_file waiting
	start_record --inference libstuck.so:infer "${@:2}" -p "$pid"
	await_recording
	touch start
	await_file ready
}

stack_of() {
	jq -Rsc 'split("\n") | map(select(. != "") | sub("^[^ ]* "; ""))' "/proc/$pid/task/$1/stack"
}

stuck_states_are() {
	[[ $(report '.stuck | values | map([.id, .stacks[].state])' 2> /dev/null) == "$1" ]]
}

@test "a killed recorder has left the kernel stack, also in a flight recorder's capture" {
	for bound in --max-size=1M --keep-slower-than=300ms; do
		mkdir "./$bound" && cd "./$bound"
		hang fifo "$bound"
		eventually stuck_states_are '[[3,"sleeping"]]'
		kill -KILL "$recorder"
		wait "$recorder" || true
		is "[$pid,$(stack_of "$pid")]" "$(report '.stuck[0].stacks[0] | [.tid, .frames]')"
		is "$(stack_of "$pid")" "$(inferences '.[-1].stacks[-1].frames')"
		frame=$(stack_of "$pid" | jq -r '.[0]')
		has "Inference 3 did not end" "$(inftrace report)"
		has "$frame" "$(inftrace report)"
		has "thread $pid was sleeping"$'\n'"    $frame" "$(inftrace timeline -i 3)"
	done
}

@test "the last look is at the end of the recording, and finds the worker that the caller waits for" {
	hang worker
	eventually stuck_states_are '[[3,"sleeping","blocked"]]'
	read -r uptime _ < /proc/uptime
	kill -INT "$recorder"
	wait "$recorder"
	worker=$(find "/proc/$pid/task" -mindepth 1 -maxdepth 1 ! -name "$pid" -printf %f)
	is "[[$pid,$(stack_of "$pid")],[$worker,$(stack_of "$worker")]]" "$(report '.stuck[0].stacks | map([.tid, .frames])')"
	is true "$(report ".stuck[0].stacks[0].time_ns > $uptime * 1e9")"
	has "Inference 3 did not end" "$(< record.log)"
}

@test "a thread that spins is said to run, and has no stack" {
	hang spin
	eventually stuck_states_are '[[3,"running"]]'
	is null "$(report '.stuck[0].stacks[0].frames')"
	touch go
	wait "$recorder"
	is '[null,null]' "[$(report .stuck),$(inferences '.[2].stacks')]"
}

@test "an inference that ends after all keeps its stack in the timeline, and is not called stuck" {
	hang fifo
	eventually stuck_states_are '[[3,"sleeping"]]'
	frames=$(stack_of "$pid")
	: > fifo
	wait "$recorder"
	is "3 ok" "$(statuses)"
	is null "$(report .stuck)"
	is "[null,null,$frames]" "$(inferences 'map(.stacks[0].frames)')"
}

@test "without root, the stack is the function that the thread waits in" {
	needs_root
	mkfifo -m 666 fifo
	touch start
	cp "$INFTRACE" "$W/stuck" "$W/libstuck.so" .
	chmod 777 . && chmod a+x .. ../.. "$BATS_RUN_TMPDIR"
	start setpriv --reuid 65534 --regid 65534 --clear-groups \
		./inftrace record -q --inference libstuck.so:infer -- ./stuck fifo
	eventually stuck_states_are '[[3,"sleeping"]]'
	tid=$(report '.stuck[0].stacks[0].tid')
	started+=("$tid")
	is "[\"$(< "/proc/$tid/wchan")\"]" "$(report '.stuck[0].stacks[0].frames')"
}

@test "the log, power, clocks and stacks of a stored capture are in its timeline and both exports" {
	local mine="category in ('kernel_log', 'power', 'stack')"

	cp "$TESTS/captures/v1-vendor.data" inftrace.data
	is '[[2,"err"],[2,400000000],[3,"suspend"],[4,"resume"],[4,800000000],[5,"ioctl 0x80285602 on /dev/vnpu"]]' \
		"$(inferences 'map([.id] + (.kernel_log[]?.level, .power[]?.change, .clocks[]?.hz, (.stacks[0].call | values) | [.]))')"
	inftrace timeline --json | jq -r '(.kernel_log[]? | "\(.time_ns) 0 \(.text)"),
		(.power[]? | "\(.start_ns) \(.duration_ns) \(.change)"),
		(.stacks[]? | "\(.time_ns) 0 \(.state) in \(.call)"),
		(.clocks[]? | "\(.time_ns) \(.hz) Clock \(.name)")' | sort > expected
	inftrace export -o trace
	query "select ts || ' ' || dur || ' ' || name from slice where $mine union all
		select ts || ' ' || cast(value as int) || ' ' || name from counter join counter_track on track_id = counter_track.id
		where name glob 'Clock *'" | sort > actual
	# The device also resumed and set its clock as it was opened, and was suspended as it was closed.
	is "" "$(comm -23 expected actual)"
	is "resume Clock suspend" "$(comm -13 expected actual | cut -d' ' -f3 | xargs)"
	is '["Clock vnpu_core","resume"]' "$(inftrace export --format chrome -i 4 -o - |
		jq -c '[.traceEvents[] | select(.cat == "power" or .ph == "C").name] | sort')"
}
