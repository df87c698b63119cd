#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Whole calls, as the agent's stubs see them with no uprobe behind them.
# shellcheck disable=SC2016,SC2154
load helpers

STUBS=(--agent-only --inference 'libstubbed*:infer*' --layer 'libstubbed*:step_*')
DESCRIBED=(--agent-only --runtime-file "$TESTS/workloads/stubbed.ini")
APP=$W/stubbed-lazy

layers() {
	inferences 'map(select(.status == "ok") | .layers | map(.name)) | unique'
}

@test "a library's functions are seen however the program is linked" {
	for kind in lazy now no-plt fixed; do
		same_as_untraced "${STUBS[@]}" -- "$W/stubbed-$kind" plain 5
		is "5 ok" "$(statuses)"
		is '[["step_plain","step_plain"]]' "$(layers)"
	done
	record -q --agent-only --span libstubbed.so:step_plain -- "$APP" plain 5 > /dev/null
	is '[["step_plain",10]]' "$(report '.spans | map([.name, .count])')"
}

@test "a call lasts at least as long as its body, and no longer than its caller sees" {
	record -q "${STUBS[@]}" -- "$APP" timing 5 > own.json
	is '[true,true,true,true,true]' "$(inferences '[., $own] | transpose |
		map(.[0].duration_ns >= .[1][0] and .[0].duration_ns <= .[1][1])' --slurpfile own own.json)"
}

@test "arguments, results, errno and the equality of function pointers pass unchanged" {
	for kind in lazy no-plt fixed; do
		same_as_untraced "${STUBS[@]}" -- "$W/stubbed-$kind" passing
		has '"step_doubles","step_words","step_large",' "$(layers)"
		is '1 1 1' "$(tail -1 traced.out)"
	done
	same_as_untraced "${DESCRIBED[@]}" -- "$APP" passing
}

@test "an exception passes, and leaves its calls unwound" {
	same_as_untraced "${STUBS[@]}" -- "$APP" throwing 4
	is '["unwound","unwound","unwound","unwound","ok"]' "$(inferences 'map(.status)')"
}

# glog and tcmalloc bring it along, and it then takes the place of libgcc's.
@test "so it does with libunwind as the unwinder" {
	local preloading=(sh -c 'LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}libunwind.so.8 exec "$@" 2>&1' sh)

	same_as_untraced "${STUBS[@]}" -- "${preloading[@]}" "$APP" throwing 4
	is destroyed "$(head -1 traced.out)"
	is "1 ok, 4 unwound" "$(statuses)"
	same_as_untraced "${STUBS[@]}" -- "${preloading[@]}" "$APP" tracing-back
	is _start "$(< traced.out)"
}

@test "pthread_exit and longjmp pass, and leave their calls incomplete" {
	same_as_untraced "${STUBS[@]}" -- "$APP" exiting
	has destroyed "$(< traced.out)"
	is "1 incomplete, 1 ok" "$(statuses)"
	# More often than there are places to call from.
	same_as_untraced "${STUBS[@]}" -- "$APP" jumping 5000
	is "5000 incomplete, 1 ok" "$(statuses)"
}

@test "a backtrace passes" {
	same_as_untraced "${STUBS[@]}" -- "$APP" tracing-back
	is _start "$(< traced.out)"
}

@test "a tail call lies within its caller, and ends with it" {
	same_as_untraced "${STUBS[@]}" -- "$APP" tail-calling
	is '[["ok",[["step_call",0],["step_plain",1],["step_plain",1]]]]' \
		"$(inferences 'map([.status, (.layers | map([.name, .depth // 0]))])')"
}

@test "a coroutine's call can end on another thread" {
	same_as_untraced "${STUBS[@]}" -- "$APP" switching
	is "3 ok" "$(statuses)"
}

@test "threads that send at once lose nothing" {
	same_as_untraced "${STUBS[@]}" -- "$APP" threads 2000
	is '[8000,0]' "$(report '[.inferences[0].count, .lost_events]')"
	is '[["step_plain","step_plain"]]' "$(layers)"
}

@test "a forked child has its own calls, with fork handlers or without" {
	for scenario in forking bare-forking; do
		same_as_untraced "${STUBS[@]}" -- "$APP" $scenario
		is "9 ok" "$(statuses)"
		is '[3,6]' "$(inferences 'group_by(.pid) | map(length) | sort')"
	done
}

@test "a call from a signal's handler that interrupts a stub is counted as lost" {
	record -q --agent-only --ring-size 64M --span libstubbed.so:step_plain --span libstubbed.so:step_words \
		-- "$APP" interrupted 100 > handled
	is "$(< handled)" "$(report '.lost_events + ([.spans[] | select(.name == "step_words") | .count + .untimed] | add)')"
	is true "$(report '.lost_events > 0')"
	has "a signal's handler called a traced function" "$(report .notes)"
}

@test "dlsym gives a stub, also in a file that is loaded where another was" {
	cp "$W/libstubbed.so" first.so
	cp "$W/libstubbed.so" second.so
	same_as_untraced --agent-only --inference infer_by_jump -- "$APP" reloading 6
	is "6 ok" "$(statuses)"
}

@test "facts at addresses that cannot be read are unknown, and harm nothing" {
	same_as_untraced "${DESCRIBED[@]}" -- "$APP" misreading
	is '[["good",[[2,7]]],["good",[[0,0]]],[null,null],[null,null],[null,[[2,7]]],[null,null]]' \
		"$(inferences '.[0].layers | map([.name, .outputs])')"
	has "does not know the layout" "$(report .notes)"
}

@test "a seccomp filter, new or inherited, costs the names and not the program" {
	same_as_untraced "${DESCRIBED[@]}" -- "$APP" sandboxed 500
	is '["good",null,null,null]' "$(inferences 'map(.layers[].name)')"
	is "2004 ok" "$(statuses)"
	has "a process had a seccomp filter" "$(report .notes)"
}

@test "the C library's own functions can be spans, even one that returns twice" {
	same_as_untraced --agent-only --span libc.so.6:_setjmp --span libc.so.6:malloc -- "$APP" jumping
	is true "$(report '.spans | any(.count >= 3 and (.name | test("setjmp")))')"
	run -1 inftrace probes --agent-only --span libc.so.6:dlopen "$APP"
	has "depends on its caller" "$output"
}

@test "what a full ring has no room for is counted, and no inference that is ok lacks a layer" {
	start_record "${STUBS[@]}" --ring-size 16K -- "$APP" pausing 2000 > /dev/null
	stall_recorder_during_burst "2 ok"
	is true "$(report '.lost_events >= 5000')"
	is '[["step_plain","step_plain"]]' "$(layers)"
	is ok "$(inferences '.[-1].status' -r)"
}

@test "after kill -9 of inftrace, the program gives the same results" {
	outlives_recorder "${STUBS[@]}" -- "$APP" pausing 100000
}

@test "a lazy call that two libraries could answer is left to the loader, and the report says so" {
	cp "$W/libstubbed.so" first.so
	same_as_untraced --agent-only --layer step_call -- "$APP" reloading 1
	has "set LD_BIND_NOW=1" "$(report .notes)"
	LD_BIND_NOW=1 record -q --agent-only --span step_call -- "$APP" reloading 1 > /dev/null
	is '[1]' "$(report '.spans | map(.count)')"
}

@test "a mistake in a key for stubs gets its line and cause" {
	refused() {
		printf '[runtime]\nname = x\n[layer]\nsymbol = infer\n%b\n' "$1" > bad.ini
		run -1 inftrace probes --agent-only --runtime-file bad.ini "$APP"
		has "$2" "$output"
	}
	refused 'only = root' "bad.ini:5: expected uprobes or agent"
	refused 'beside = next' "bad.ini:5: expected a number of slots"
	refused 'table = fFFf' "bad.ini:5: expected one F"
	refused 'source = arg1' "bad.ini:3: source is for a layer with hook"
	refused 'when = [arg0 + 8]\nend = next\nhook = slots\nsource = arg1' "bad.ini:3: hook goes only with a when such as"
	refused 'beside = 1' "no table of pointers has the shape"
}

@test "probes says what a stub reaches, and what takes a uprobe" {
	run -1 inftrace probes --agent-only --inference 'libstubbed*:infer' --layer main "$APP"
	has "stub, in the GOT" "$(grep ' infer$' <<< "$output")"
	has "not probed: no library exports it" "$(grep ' main$' <<< "$output")"
	has "--layer main: it cannot be probed" "$output"
}

@test "Arm NN has the same inferences, layers and names as under uprobes" {
	local all='map([.model, .status, (.layers | map(del(.start_ns, .duration_ns, .thread_ns)))])'

	record -q --agent-only -- "$W/armnn_app" reload 3 > /dev/null
	inferences "$all" > stubbed
	is "6 ok" "$(statuses)"
	record -q --no-agent -- "$W/armnn_app" reload 3 > /dev/null
	inferences "$all" | diff stubbed -
}
