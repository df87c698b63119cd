#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Programs that others start, with the agent in their LD_PRELOAD.
# shellcheck disable=SC2016,SC2154
load helpers
load unprivileged

# start_service PROGRAM ARGUMENT...: as nobody, with its output in service.out.
start_service() {
	rm -f ready* go*
	start "${NOBODY[@]}" env LD_PRELOAD="$AGENT" "$@" > service.out
	service=$pid
}

start_recorder() {
	rm -f record.log
	start "${as[@]}" "$P/inftrace" record "$@" 2> record.log
	recorder=$pid
	eventually test -s record.log
	has recording "$(cat record.log)"
}

stop_recorder() {
	kill -INT "$recorder"
	wait "$recorder"
}

run_round() {
	touch "go-$1"
	await_file "ready-$(($1 + 1))"
}

channels() {
	grep -c 'rw-s.*\(/dev/zero\|inftrace-channel\)' "/proc/$service/maps" || true
}

has_no_channel() {
	(($(channels) == 0))
}

# The second word of a channel counts them.
has_sent_words() {
	local range

	range=$(awk '/rw-s.*dev.zero/ { print $1 }' "/proc/$service/maps")
	[[ $range ]] && (($(od -An -tu8 -j8 -N8 "/proc/$service/map_files/$range") >= $1))
}

# A name that no other test follows.
copy_as_service() {
	name=service-$$-$RANDOM
	cp "$P/$1" "$P/$name"
}

forget_bells() {
	rm -f {/run/inftrace,"/tmp/inftrace-$(id -u nobody)"}/"bell-$name"
}

@test "an idle agent makes no system call, and takes no thread or descriptor" {
	for preload in "" "$AGENT"; do
		strace -f -o "calls${preload:+-idle}" -E LD_PRELOAD="$preload" "$P/resident" plain 20 > /dev/null
	done
	is "$(sed -n '/write(1/,$p' calls | grep -o '^[0-9]* *[a-z_0-9]*' | cut -d' ' -f2- | tr -d ' ')" \
		"$(sed -n '/write(1/,$p' calls-idle | grep -o '^[0-9]* *[a-z_0-9]*' | cut -d' ' -f2- | tr -d ' ')"
	run -1 grep 'clone\|sigaction\|timer' calls-idle
	is "$(ls /proc/self/fd)" "$(LD_PRELOAD=$AGENT ls /proc/self/fd)"
}

@test "-p wakes an idle agent, leaves it idle, and a second recorder wakes it again" {
	for way in nothing bpf perf root root-and-perf; do
		# Yama may keep a user from their own processes.
		[[ $way != root* ]] || ! grep -qs '[1-9]' /proc/sys/kernel/yama/ptrace_scope || continue
		lacking "$way"
		start_service "$P/resident" rounds 3
		await_file ready-1
		for round in 1 3; do
			start_recorder "${PLUGIN[@]}" -p "$service"
			if ((round == 1)); then
				run_round 1
				[[ $way == nothing ]] || is 1 "$(channels)"
				stop_recorder
				run_round 2
				is 0 "$(channels)"
			else
				run_round 3
				stop_recorder
			fi
			is '[["ok",2],["ok",2],["ok",2]]' "$(inferences 'map([.status, (.layers | length)])')"
		done
		touch go-4
		wait "$service"
		diff service.out <("$P/resident" rounds 3)
	done
}

@test "with uprobes, a woken agent takes Arm NN's layers round them" {
	lacking nothing
	start_service "$P/armnn_app" until-stopped
	await_file ready
	start_recorder -p "$service"
	if grep -qxE 'tsc|kvm-clock' /sys/devices/system/clocksource/clocksource0/current_clocksource; then
		eventually has_sent_words 1000
	else
		eventually grep -q inftrace/gate "/proc/$service/maps"
		sleep 0.5
	fi
	stop_recorder
	is '[11]' "$(inferences 'map(select(.status == "ok") | .layers | length) | unique')"
}

@test "-p gets device times from an idle agent, and so does the recorder after a killed one" {
	for app in opencl_app opencl_app-dlsym; do
		lacking "$([[ $app == *dlsym ]] && echo bpf || echo nothing)"
		start_service "$P/$app" rounds 3
		await_file ready-1
		for round in 1 2 3; do
			start_recorder -p "$service"
			run_round "$round"
			if ((round == 2)); then
				kill -KILL "$recorder"
				wait "$recorder" || true
				continue
			fi
			stop_recorder
			is '[["twice",3,true]]' "$(report '.kernels | map([.name, .count, .sum_ns > 0])')"
			is '[["read",3],["write",3]]' "$(report '.transfers | map([.direction, .count]) | sort')"
		done
		touch go-4
		wait "$service"
		is 13 "$(grep -cx 19 service.out)"
	done
}

@test "a recorder that is killed before the agent has woken leaves the service whole" {
	lacking bpf
	start_service "$P/resident" rounds 3
	await_file ready-1
	start_recorder "${PLUGIN[@]}" -p "$service"
	kill -KILL "$recorder"
	wait "$recorder" || true
	run_round 1
	start_recorder "${PLUGIN[@]}" -p "$service"
	run_round 2
	run -1 "${as[@]}" "$P/inftrace" record -o second -p "$service"
	has "another inftrace is using its agent" "$output"
	touch go-3 go-4
	wait "$service"
	wait "$recorder"
	is "9 ok" "$(statuses)"
	diff service.out <("$P/resident" rounds 3)
}

@test "-p wakes the agent of a service that has yet to make its first call" {
	lacking bpf
	start_service "$P/resident" unbound
	await_file ready
	start_recorder "${PLUGIN[@]}" -p "$service"
	touch go
	eventually has_sent_words 100
	touch stop
	wait "$recorder"
	is '[2]' "$(inferences 'map(select(.status == "ok") | .layers | length) | unique')"
}

@test "an agent wakes while another thread forks and unloads libraries" {
	lacking bpf
	start_service "$P/resident" churning
	touch go
	await_file ready
	for _ in 1 2 3 4; do
		rm -f inftrace.data
		start_recorder "${PLUGIN[@]}" -p "$service"
		eventually has_sent_words 100
		stop_recorder
		is "[$service]" "$(inferences 'map(.pid) | unique')"
		eventually has_no_channel
	done
	touch stop
	wait "$service"
}

@test "--follow has every run of a service from its start, and no other program" {
	copy_as_service armnn_app
	for way in nothing perf root; do
		[[ $way != root* ]] || ! grep -qs '[1-9]' /proc/sys/kernel/yama/ptrace_scope || continue
		lacking "$way"
		start_recorder --follow "$name"
		"${NOBODY[@]}" bash -c 'export LD_PRELOAD=$AGENT; "$0" plain 2; "$1" quiet 1; exec "$0" plain 1' \
			"$P/$name" "$P/armnn_app" > own.json
		stop_recorder
		is "$(jq -sc 'map([.pid, "ok", 11, "conv1"])' own.json)" \
			"$(inferences 'map([.pid, .status, (.layers | length), .layers[1].name])')"
	done
	forget_bells
}

@test "--follow takes up a service that is running, and says so if there was none" {
	copy_as_service resident
	lacking bpf
	run -0 "${as[@]}" "$P/inftrace" record -q -d 20ms --follow "$name"
	has "no program of that name had libinftrace-agent.so" "$output"
	start_service "$P/$name" rounds 2
	await_file ready-1
	start_recorder "${PLUGIN[@]}" --follow "$name"
	run_round 1
	kill -KILL "$service"
	start_service "$P/$name" plain 3
	wait "$service"
	stop_recorder
	is '[["ok","ok"],["ok","ok","ok"]]' "$(inferences 'group_by(.pid) | map(map(.status)) | sort')"
	forget_bells
}

@test "--follow meets a service that has its own /tmp and starts under a seccomp filter" {
	copy_as_service resident
	lacking bpf
	start_recorder "${PLUGIN[@]}" --follow "$name"
	unshare --mount sh -c 'mount -t tmpfs none /tmp && mkdir -p "$P" &&
		mount --no-canonicalize --bind .. "$P" && exec "$@"' sh \
		"${NOBODY[@]}" "$P/refuse" ptrace env LD_PRELOAD="$AGENT" "$P/$name" plain 2
	stop_recorder
	is "2 ok" "$(statuses)"
	forget_bells
}

@test "an agent under a new seccomp filter, or of another version, is left idle" {
	lacking bpf
	start_service "$P/resident" sealed 2
	await_file ready
	run -1 "${as[@]}" "$P/inftrace" record "${PLUGIN[@]}" -p "$service"
	has "it has put on a seccomp filter" "$output"
	lacking nothing
	start_recorder "${PLUGIN[@]}" -p "$service"
	touch go
	wait "$service"
	wait "$recorder"
	is "2 ok" "$(statuses)"
	has "was left idle: it has put on a seccomp filter" "$(report .notes)"

	rmdir ready
	python3 -c 'import sys; image = open(sys.argv[1], "rb").read()
open(sys.argv[2], "wb").write(image.replace(bytes.fromhex(sys.argv[3]), bytes(20)))' \
		"$AGENT" libinftrace-agent.so "$(readelf -n "$AGENT" | sed -n 's/.*Build ID: //p')"
	AGENT=$PWD/libinftrace-agent.so start_service "$P/resident" rounds 1
	await_file ready-1
	run -1 record --agent-only -p "$service"
	has "its agent is of another version" "$output"
}

@test "a launched command that also has the installed agent is recorded once" {
	for script in 'exec "$@"' 'LD_PRELOAD=$AGENT exec "$@"' 'LD_PRELOAD=$LD_PRELOAD:$AGENT exec "$@"'; do
		LD_PRELOAD=$([[ $script != exec* ]] || echo "$AGENT") \
			record -q --user nobody -- sh -c "$script" sh "$P/opencl_app" pipeline 2
		is '[["twice",2,true]]' "$(report '.kernels | map([.name, .count, .sum_ns > 0])')"
	done
}
