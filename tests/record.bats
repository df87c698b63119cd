#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# record as a command: what passes through it, its file, and its errors.
# shellcheck disable=SC2016,SC2154
load helpers

@test "stdin, stdout and the exit status pass through, and the report goes to stderr" {
	run -7 --separate-stderr record "${OWN[@]:0:2}" -- sh -c 'cat; "$0" plain 1; exit 7' "$W/lifecycle" <<< hello
	is $'hello\n4' "$output"
	has own_infer "$stderr"
}

@test "-q prints nothing" {
	run -0 record -q "${OWN[@]:0:2}" -- "$W/lifecycle" plain 1
	is 4 "$output"
}

@test "a signal to inftrace reaches the command, whose status it returns" {
	start_record -- sh -c 'trap "exit 42" TERM; touch ready; while :; do sleep 0.1; done'
	await_file ready
	kill -TERM "$recorder"
	local code=0
	wait "$recorder" || code=$?
	is 42 "$code"
	is false "$(report .truncated)"
}

@test "an interrupt ends -p, and leaves the process running" {
	start "$W/lifecycle" burst 1 > /dev/null
	await_file ready
	start_record "${OWN[@]:0:2}" -p "$pid"
	await_recording
	touch go
	await_file "done"
	kill -INT "$recorder"
	wait "$recorder"
	is "1 ok" "$(statuses)"
	touch resumed
	wait "$pid"
}

@test "-d ends the recording and lets the command finish" {
	start_record -d 2s "${OWN[@]:0:2}" -- "$W/lifecycle" burst 1 > traced.out
	eventually grep -q waiting record.log
	touch go resumed
	wait "$recorder"
	is 3 "$(wc -l < traced.out)"
	is "2 ok" "$(statuses)"
}

@test "the capture is private, and the last one is kept" {
	umask 0
	record -q -- true 1
	record -q -- true 2
	is 600 "$(stat -c %a inftrace.data)"
	is '"true 2" "true 1"' "$(report .target) $(report .target inftrace.data.old)"
}

@test "symlinks are not followed" {
	echo precious > precious
	ln -s precious link
	run -1 record -o link -- touch ran
	has symlink "$output"
	[[ ! -e ran ]]
	touch capture
	ln -s precious capture.old
	record -q -o capture -- true
	is precious "$(cat precious)"
}

@test "a recording that cannot start leaves the last capture alone" {
	record -q -- true first
	run -127 record -- no-such-command
	has "no-such-command: command not found" "$output"
	touch not-executable
	run -126 record -- ./not-executable
	has "Permission denied" "$output"
	run -1 record --inference lifecycle:own_infr -- "$W/lifecycle" plain
	has "own_infr: no such function" "$output"
	is '"true first"' "$(report .target)"
	[[ ! -e inftrace.data.old ]]
}

@test "a full disk is an error, and harms neither the command nor what was written" {
	needs_root
	run -1 prlimit --fsize=500000 "$INFTRACE" record -q "${OWN[@]:0:4}" -- "$W/lifecycle" plain 20000
	has "cannot write inftrace.data: File too large" "$output"
	has "$("$W/lifecycle" plain 20000)" "$output"
	is '[true,true]' "$(report '[.truncated, .inferences[0].count > 100]')"
}

@test "a missing process, folder, library or user is named" {
	run -1 record -p 2147483646
	has "there is no process 2147483646" "$output"
	run -1 record -o no/such -- true
	has "cannot create no/such" "$output"
	run -1 record --layer ./libnone.so:f -- true
	has "cannot read ./libnone.so" "$output"
	run -1 record --user no-such-user -- true
	has "no such user" "$output"
}

@test "a symbol that no file had is named at the end, with a near miss" {
	run -0 record -q --inference OWN_INFER -- "$W/lifecycle" plain
	has "Did you mean own_infer?" "$output"
}

@test "when nothing was traced it says why" {
	run -0 record -- true
	has "no known runtime was loaded" "$output"
	run -0 record -q --inference own_infer -- "$W/lifecycle" plain 0
	has "no probed function ran" "$output"
}

@test "bad usage is refused, with status 2" {
	run -2 inftrace record
	has "name what to trace" "$output"
	run -2 inftrace record -d soon -- true
	has "-d takes a time" "$output"
	run -2 inftrace record -a -p $$
	run -2 inftrace report --sort size
	has "count, avg" "$output"
	run -2 inftrace frobnicate
}

@test "every command has --help, on stdout" {
	for command in "" record report timeline export probes; do
		run -0 --separate-stderr inftrace $command --help
		has "Usage: inftrace $command" "$output"
		is "" "$stderr"
	done
}

@test "a signal reaches the command once, whether sent to inftrace or to the whole group" {
	needs_root
	start setsid "$INFTRACE" record -q -- "$W/lifecycle" signals > count 2> /dev/null
	await_file ready
	kill -USR1 -- "-$pid"
	sleep 1
	kill -USR1 "$pid"
	sleep 1
	touch go
	wait "$pid"
	is 2 "$(cat count)"
}

@test "it dies of the interrupt that killed the command, so that a shell's loop ends" {
	needs_root
	is -2 "$(python3 -c 'import signal, subprocess, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
print(subprocess.call(sys.argv[1:]))' "$INFTRACE" record -q -- sh -c 'kill -INT $$')"
}
