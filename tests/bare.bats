#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Recording with no BPF, no root or no perf. A seccomp filter stands in for a kernel that lacks a call.
# shellcheck disable=SC2016,SC2154
load helpers
load unprivileged

@test "Arm NN gives the same inferences and layers as under root with uprobes" {
	record -q -- "$P/armnn_app" quiet 3
	is "3 ok" "$(statuses)"
	expected=$(layers)
	for way in bpf perf root root-and-perf; do
		lacking "$way"
		record_as -q -- sh -c '"$0" quiet 3; true' "$P/armnn_app"
		is "$expected" "$(layers)"
	done
}

@test "OpenCL gives the same kernels, and the device's own times" {
	lacking root
	record -q --user nobody -- "$P/opencl_app" pipeline 3
	expected=$(commands)
	has '["twice",3,[64,1],[8,1],true]' "$expected"
	for way in root root-and-perf; do
		lacking "$way"
		record_as -q -- "$P/opencl_app" pipeline 3
		is "$expected" "$(commands)"
		record_as -q -- "$P/opencl_app-dlsym" profiled 4 > own
		is "$(jq -s add own)" "$(report '.kernels | map(.sum_ns) | add')"
	done
}

@test "the report's first lines say what was not available" {
	lacking root
	run -0 record_as "${PLUGIN[@]}" -- "$P/resident" plain 1
	has "Note: Recorded by the agent alone, because there is no privilege" "${lines[2]}"
	has "Note: Thread states come from perf's context switches" "${lines[3]}"
	lacking perf
	run -0 record_as "${PLUGIN[@]}" -- "$P/resident" plain 1
	has "because this kernel has no BPF (CONFIG_BPF_SYSCALL)" "${lines[2]}"
	has "Note: Thread states are unknown: perf events were refused" "${lines[3]}"
	is '[["ok",null]]' "$(inferences 'map([.status, .thread_ns])')"
	record -q --agent-only -- true
	has "because --agent-only was given" "$(report '.notes[0]')"
}

@test "what needs BPF is refused, with the reason, and runs nothing" {
	lacking root
	for option in --no-agent --uprobes=perf -ecycles --layer-counters; do
		run -1 record_as "$option" -- touch ran
		has "needs uprobes and BPF, but there is no privilege" "$output"
	done
	run -1 record_as -a -- touch ran
	has "tracing the whole system needs uprobes and BPF" "$output"
	start "${as[@]}" "$P/resident" rounds
	await_file ready-1
	run -1 record_as -p "$pid"
	has "it was not started with the agent in LD_PRELOAD" "$output"
	run -1 record_as -p $$
	has "it is another user's" "$output"
	[[ ! -e ran && ! -e inftrace.data ]]
}

@test "with no perf, new libraries, forks and execs are followed from their first inference" {
	lacking root-and-perf
	WARM_UP=1 record_as -q "${PLUGIN[@]}" -- sh -c '"$0" dlopen 2; exec "$0" closefrom 1' "$P/lifecycle"
	is '[["ok",2]]' "$(inferences 'map([.status, (.layers | length)]) | unique')"
	is '[2,3]' "$(inferences 'group_by(.pid) | map(length) | sort')"
	record_as -q -- "$P/armnn_app" workers 2 > own.json
	is "$(jq -sc 'map([.pid, "ok", "conv1"]) | sort' own.json)" \
		"$(inferences 'map([.pid, .status, .layers[1].name]) | sort')"
}

@test "a child under a new seccomp filter is spared its channel, and the report says so" {
	"$P/resident" children 2 > plain.out
	for way in root root-and-perf; do
		lacking "$way"
		record_as -q "${PLUGIN[@]}" -- "$P/resident" children 2 > traced.out
		diff plain.out traced.out
		is "4 ok" "$(statuses)"
		has "had put on a seccomp filter" "$(report .notes)"
	done
	lacking perf
	record_as -q "${PLUGIN[@]}" -- "$P/resident" children 2 > traced.out
	is "6 ok" "$(statuses)"
}

@test "children that cannot have a channel are unharmed, and the report says why" {
	lacking root
	record_as -q "${PLUGIN[@]}" -- "$P/resident" confined 2 > traced.out
	diff <("$P/resident" confined 2) traced.out
	is "2 ok" "$(statuses)"
	has "could not open the agent's channel" "$(report .notes)"
	has "had put on a seccomp filter" "$(report .notes)"
}

@test "memory that its process can truncate is not taken for a channel" {
	lacking bpf
	record_as -q --user nobody --ring-size 64K "${PLUGIN[@]}" -- /usr/bin/python3 -c 'import ctypes, mmap, os, sys, time
ctypes.CDLL(sys.argv[1])
line = next(line for line in open("/proc/self/maps") if "/dev/zero" in line)
start, end = (int(address, 16) for address in line.split()[0].split("-"))
fd = os.memfd_create("inftrace-channel")
os.write(fd, ctypes.string_at(start, end - start))
copy = mmap.mmap(fd, 0)
import zlib, ssl  # each new library holds the process until the recorder has looked at it
os.ftruncate(fd, 0)
time.sleep(0.2)' "$P/libplugin.so"
}

@test "an agent that /etc/ld.so.preload puts in a set-group-ID program takes no gate from its caller" {
	lacking nothing
	cp /bin/cat plain
	install -m 2755 -g nogroup /bin/cat privileged
	record_as -q --agent-only -- unshare --mount sh -c 'mount -t tmpfs none /etc && echo "$AGENT" > /etc/ld.so.preload &&
		for program in plain privileged; do
			"./$program" /proc/self/maps > "$program.maps"
		done'
	is "plain.maps privileged.maps" "$(grep -l libinftrace-agent.so ./*.maps | xargs basename -a | xargs)"
	is ./plain.maps "$(grep -l /gate- ./*.maps)"
}

@test "a command runs on when its recorder is killed, and its lobby is its user's alone" {
	lacking root-and-perf
	start "${as[@]}" "$P/inftrace" record "${PLUGIN[@]}" -- sh -c \
		'stat -c "%a %U" "$INFTRACE_GATE".*.lobby > lobby; "$0" reload 1; "$0" fork 2; touch ended' \
		"$P/lifecycle" > traced.out
	await_file ready
	kill -KILL "$pid"
	touch go
	await_file ended
	is "600 nobody" "$(cat lobby)"
	diff traced.out <("$P/lifecycle" reload 1 && "$P/lifecycle" fork 2)
}

@test "a lobby that its user has filled with rubbish or truncated does the recorder no harm" {
	lacking perf
	record_as -q --user nobody "${PLUGIN[@]}" -- sh -c '"$0" plain 2; lobby=$(echo "$INFTRACE_GATE".*.lobby)
		for _ in 1 2 3; do head -c 8200 /dev/urandom 1<> "$lobby"; sleep 0.02; done
		: > "$lobby"; read -r _ < /proc/uptime' "$P/resident"
	is "2 ok" "$(statuses)"
}

@test "thread states from context switches agree with the program's own clocks" {
	lacking root
	record_as -q "${PLUGIN[@]}" -- taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" "$P/resident" states > own.json
	is true "$(inferences '[., $own] | transpose | length == 2 and all(.[0] as $it | .[1] as $own |
		$it.thread_ns.blocked == null and $it.page_faults == null and $it.interrupts == null and
		($it.thread_ns | .running + .runnable + .sleeping) == $it.duration_ns and
		($it.states | map(select(.state == "sleeping")) | length) == $own.waits and
		($it.states | map(select(.state == "runnable")) | length) <= $own.preemptions) and
		.[0][0].thread_ns.sleeping >= 39e6 and .[1][0].thread_ns.runnable > 0' --slurpfile own own.json)"
	is '[true,null]' "$(report '.inferences[0].thread_avg_ns | [.sleeping > 0, .blocked]')"
	has "Only context switches were recorded" "$(inftrace explain)"
}
