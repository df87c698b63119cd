#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Whatever befalls the recorder or the target, the target is unharmed and the capture is sound.
# shellcheck disable=SC2016,SC2154
load helpers

ROUGH=("${OWN[@]:0:4}")
HOOKED=(--runtime-file "$TESTS/workloads/hooked.ini")
OPENCL=(--inference 'opencl_app*:infer')
ALONE=(--agent-only --ring-size 1M "${ROUGH[@]}")
export POCL_DEVICES=basic

ok_layer_counts() {
	inferences 'map(select(.status == "ok") | .layers | length) | unique'
}

# on_small_disk SIZE COMMAND...: runs it with a disk of that size on "disk", which "saved" then copies.
on_small_disk() {
	needs_root
	mkdir -p disk
	rm -rf saved
	unshare --mount sh -c 'mount -t tmpfs -o "size=$0" disk disk || exit 99
		"$@"; status=$?; cp -r disk saved; exit $status' "$@"
}

@test "a full disk ends any kind of recording with an error, and what was written is whole" {
	touch go resumed
	"$W/rough-shared" burst 15000 > plain.out
	for options in "" "--max-size 8M" "--keep-slower-than 1us" --agent-only; do
		# shellcheck disable=SC2086
		run -1 --separate-stderr on_small_disk 200K "$INFTRACE" record -q $options "${ROUGH[@]}" \
			-o disk/full.data -- "$W/rough-shared" burst 15000
		has "cannot write disk/full.data: No space left on device" "$stderr"
		is "$(< plain.out)" "$output"
		mv saved/full.data inftrace.data
		is '[true,0]' "$(report '[.truncated, .damaged_chunks]')"
		is '[true,[4]]' "$(inferences 'map(select(.status == "ok")) |
			[length > 500 and map(.id) == [range(1; length + 1)], (map(.layers | length) | unique)]')"
	done
}

@test "on a disk that is full from the start, the command is not run and the last capture stays" {
	run -1 on_small_disk 8K sh -c 'head -c 8K /dev/zero | tee last > disk/full.data
		exec "$0" record -o disk/full.data -- touch ran' "$INFTRACE"
	has "No space left on device" "$output"
	[[ ! -e ran ]]
	cmp last saved/full.data
}

@test "an export that fills the disk fails, leaves nothing, and keeps the older file" {
	record -q "${HOOKED[@]}" -- "$W/hooked" plain 500 > /dev/null
	for format in perfetto chrome armnn; do
		run -1 on_small_disk 16K sh -c 'echo older > disk/out; exec "$@"' sh \
			"$INFTRACE" export --format $format -o disk/out
		has "cannot write disk/out: No space left on device" "$output"
		is "out older" "$(ls saved) $(< saved/out)"
	done
	run -1 on_small_disk 16K sh -c '"$0" timeline --json > disk/out' "$INFTRACE"
	has "No space left on device" "$output"
}

# outlasts_stop RECORD_OPTION... -- PROGRAM
outlasts_stop() {
	start_record "$@" whoami 2 > traced.out
	await_file ready
	pid=$(child_of "$recorder")
	kill -STOP "$recorder"
	touch go resumed
	# The held child would spin through the wait, which goes by the clock.
	eventually child_of "$pid" > child
	sleep 0.2
	kill -STOP "$(< child)"
	sleep 10
	kill -CONT "$(< child)"
	eventually test ! -e "/proc/$pid/exe"
	kill -CONT "$recorder"
	wait "$recorder"
	is "0 0 2 2 2" "$(xargs < traced.out)"
	is "2 ok [2]" "$(statuses) $(ok_layer_counts)"
	has "inftrace was stopped" "$(report .notes)"
}

@test "a stopped recorder holds the target for 10 s, and says afterwards that it was away" {
	outlasts_stop "${ROUGH[@]}" -- "$W/rough"
}

@test "so does one that has only the agent" {
	outlasts_stop "${ALONE[@]}" -- "$W/rough-shared"
}

@test "two recorders on one target each see all of it, and one can be killed" {
	start "$W/lifecycle" burst 50 > traced.out
	await_file ready
	for name in first second killed; do
		start_record "${ROUGH[@]}" -o $name.data -p "$pid"
		await_recording
		rm record.log
	done
	touch go
	await_file "done"
	kill -KILL "$recorder"
	touch resumed
	wait "${started[@]:0:3}"
	"$W/lifecycle" burst 50 | diff - traced.out
	for name in first second; do
		mv $name.data inftrace.data
		is "52 ok [2]" "$(statuses) $(ok_layer_counts)"
	done
}

@test "a recorder that records a recorder leaves the target as it is" {
	record -q "${OWN[@]}" -- "$INFTRACE" record -q "${OWN[@]}" -o inner.data -- \
		"$W/lifecycle" seccomp 3 > traced.out
	"$W/lifecycle" seccomp 3 | diff - traced.out
	is '[2]' "$(ok_layer_counts)"
	mv inner.data inftrace.data
	is "6 ok" "$(statuses)"
	record -q "${ALONE[@]}" -- "$INFTRACE" record -q "${ALONE[@]}" -o inner.data -- \
		"$W/rough-shared" plain 2 > traced.out
	mv inner.data inftrace.data
	is "2 1 ok" "$(< traced.out) $(statuses)"
}

crowd_is_whole() {
	is '[1000,["ok"],[2],0]' "$(inferences '[(map(.tid) | unique | length), (map(.status) | unique),
		(map(.layers | length) | unique), (map(select(.thread_ns == null)) | length)]')"
}

@test "1,000 threads that are all in an inference at once are all recorded" {
	start "$W/rough" crowd 1000
	await_file ready
	start_record "${ROUGH[@]}" -p "$pid"
	await_recording
	touch go
	wait "$pid"
	wait "$recorder"
	crowd_is_whole
	record -q "${ROUGH[@]}" -- "$W/rough" crowd 1000
	crowd_is_whole
	record -q "${ALONE[@]}" -- "$W/rough-shared" crowd 1000
	is "1000 ok [2]" "$(statuses) $(ok_layer_counts)"
	inftrace explain > /dev/null
	inftrace export -o trace
}

@test "in a storm of forks and execs the agent loses nothing, and without it nothing is made up" {
	same_as_untraced "${ROUGH[@]}" -- "$W/rough" storm 300
	is "600 ok [2]" "$(statuses) $(ok_layer_counts)"
	is '[300,[2]]' "$(inferences 'group_by(.pid) | [length, (map(length) | unique)]')"
	same_as_untraced "${ALONE[@]}" -- "$W/rough-shared" storm 100
	is "200 ok [2]" "$(statuses) $(ok_layer_counts)"
	same_as_untraced --no-agent "${ROUGH[@]}" -- "$W/rough" storm 200
	is true "$(inferences 'length <= 400 and all(.status != "ok" or (.layers | length) == 2)')"
	has "first inferences may be missing" "$(report .notes)"
}

in_namespace() {
	needs_root
	unshare --pid --fork --kill-child --mount-proc "$@"
}

@test "processes that have one id in turn are kept apart" {
	touch go resumed
	for options in "${ROUGH[*]}" "${ALONE[*]}"; do
		# shellcheck disable=SC2086
		in_namespace "$INFTRACE" record -q $options -- "$W/rough-shared" reuse 50 > pids
		# Each thread that the recorder starts may take the id, and then the next one is used.
		(($(sort -u pids | wc -l) < 25))
		is "$(jq -sc 'to_entries | map([.value, "ok", .key + 1])' pids)" \
			"$(inferences 'map([.pid, .status, (.layers | length)])')"
	done
}

@test "a stranger that gets the id of a traced process is not traced" {
	in_namespace bash -ec 'await() { until [ -e "$1" ]; do sleep 0.02; done; }
		"$1" reuse 1 & await ready
		"$0" record "${@:2}" -p $! 2> record.log & recorder=$!
		until grep -q recording record.log; do sleep 0.02; done
		kill -STOP $recorder
		touch go; await done
		sleep 0.05; mkdir other; echo 499 > /proc/sys/kernel/ns_last_pid
		env -C other "$1" crowd 1 & stranger=$!; await other/ready
		kill -CONT $recorder; sleep 0.5
		touch other/go; wait $stranger; echo $stranger
		touch resumed; wait $recorder' "$INFTRACE" "$W/rough" "${ROUGH[@]}" > pids
	is "500 500" "$(xargs < pids)"
	is '[]' "$(inferences .)"
}

# scribbles RECORD_OPTION... -- PROGRAM SCENARIO COUNT
scribbles() {
	touch go resumed
	"${@: -3}" > plain.out
	rm -f go scribbled
	start_record --env "LD_PRELOAD=$W/libscribble.so" "$@" > traced.out
	await_file scribbled
	touch go
	wait "$recorder"
	diff plain.out traced.out
	is '[false,0]' "$(report '[.truncated, .damaged_chunks]')"
	inftrace export -o trace
}

@test "a target that scribbles over the agent's memory gives its own results, and a sound capture" {
	scribbles "${HOOKED[@]}" --ring-size 64K -- "$W/hooked" pausing 10000
	scribbles --ring-size 64K -- "$W/opencl_app" burst 200
	scribbles "${ALONE[@]}" --ring-size 64K -- "$W/rough-shared" burst 50000
}

# wipe OFFSET SIZE BYTE: writes over the shared memory of process $pid.
wipe() {
	local range

	range=$(awk '$2 == "rw-s" && /zero|channel/ { print $1 }' "/proc/$pid/maps")
	head -c "$2" /dev/zero | tr '\0' "$3" |
		dd of="/proc/$pid/mem" seek=$((0x${range%-*} + $1)) oflag=seek_bytes conv=notrunc status=none
}

# wipes KIND COUNT RECORD_OPTION...: a whole inference has COUNT of KIND.
wipes() {
	for where in "0 4096 \0" "8 8 \377" "4096 65536 \377" "8000 1000 \0"; do
		rm -f ready go "done" resumed inftrace.data
		start_record "${@:3}" burst 10 > /dev/null
		await_file ready
		eventually statuses_are "1 ok"
		pid=$(child_of "$recorder")
		kill -STOP "$recorder"
		touch go
		await_file "done"
		# shellcheck disable=SC2086
		wipe $where
		kill -CONT "$recorder"
		eventually has_lost
		touch resumed
		wait "$recorder"
		is "[$2]" "$(inferences "map(select(.status == \"ok\") | .$1 | length) | unique")"
	done
}

has_lost() {
	[[ $(report .lost_events 2> /dev/null) -gt 0 ]]
}

@test "what a stray write wipes out there is counted as lost, and no inference that it touched is ok" {
	wipes kernels 10 "${OPENCL[@]}" --ring-size 64K -- "$W/opencl_app"
	wipes layers 4 "${ALONE[@]}" -- "$W/rough-shared"
}

has_note() {
	[[ $(report .notes 2> /dev/null) == *"$1"* ]]
}

@test "a main thread that ends before the others is told of" {
	start_record "${ROUGH[@]}" -- "$W/rough" leaderless > /dev/null
	eventually has_note "ended before the others"
	touch go
	wait "$recorder"
	is "1 ok" "$(statuses)"
}

# Nothing holds the child of "whoami", so it waits until the recorder has had time to probe it.
resume_child() {
	await_file "done"
	child_of "$(child_of "$recorder")" > child.pid
	sleep 1
	touch resumed
	wait "$recorder"
}

# bats test_tags=perf
@test "a set-user-ID program keeps its privilege, takes no agent, and is traced" {
	needs_root
	chmod a+rwx . && chmod a+x .. ../..
	install -m 4755 -o daemon "$W/rough" setuid
	for first in go nothing; do
		# Its child starts before the recorder follows it again, or after.
		rm -f go "done" resumed inftrace.data
		touch $first
		start_record "${ROUGH[@]}" --user nobody -- ./setuid whoami 2 > traced.out
		eventually has_note "set-user-ID"
		touch go
		resume_child
		is "$(id -u nobody) $(id -u daemon) 2 2 2" "$(xargs < traced.out)"
		is '[2]' "$(ok_layer_counts)"
		is "\"ok $(< child.pid)\"" "$(inferences '.[-1] | "\(.status) \(.pid)"')"
	done
	UPROBES=auto record -q "${ALONE[@]}" --user nobody -- ./setuid whoami 2 | diff traced.out -
}

@test "a statically linked program and its child are traced" {
	touch go
	start_record "${ROUGH[@]}" -- "$W/rough-static" whoami 2 > traced.out
	resume_child
	is "0 0 2 2 2" "$(xargs < traced.out)"
	is "3 ok [2]" "$(statuses) $(ok_layer_counts)"
	run -0 record -q "${ALONE[@]}" -- "$W/rough-static" plain
	has "takes a uprobe" "$output"
}
