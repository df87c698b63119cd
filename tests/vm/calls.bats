#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Calls into a driver with no tracepoints and no BTF, whose own clock readings are the truth. One
# recording serves all, because kernel probes are slow to set in a guest.
# shellcheck disable=SC2016,SC2154
# bats file_tags=guest
load ../helpers

CROWD=30

setup_file() {
	((IN_GUEST)) || skip "kernel probes are tested only in a guest"
	cd "$BATS_FILE_TMPDIR" || return
	[[ -e /dev/vnpu ]] || insmod "${MODULES:-$BUILD/vm/$(uname -r | cut -d. -f1,2)/npu}/vnpu.ko"
	# Under the name of a known accelerator, and where the kernel's types cannot be read.
	ln -s vnpu /dev/rknpu
	unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh \
		"$INFTRACE" record -q --inference vnpu_app:infer --kernel 'vnpu:vnpu_*_input' --kernel vnpu_ioctl \
		--kernel 'vnpu:vnpu_[ef][xi]*' --kernel vmlinux:do_sys_poll --kernel do_syscall_64 -- sh -c \
		'"$W/vnpu_app" plain:3 poll slow:2 timeout:2 plain:5 threaded:8 && "$W/device_app" crowd '$CROWD > own.json
	inftrace timeline --json > all.json
	inftrace report --json > report.json
}

teardown_file() {
	((!IN_GUEST)) || rm /dev/rknpu
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

check() {
	jq -nc --slurpfile all all.json --slurpfile own own.json --slurpfile report report.json "$1"
}

@test "a known node's calls are recorded with no option, and a timeout is a result" {
	is '[[["ioctl",0],["poll",1],["ioctl",0]],[null,"ETIMEDOUT",null,null],["/dev/rknpu"],true]' "$(check '[
		($all[3].other_calls | map([.function, .result])), ($all[6].other_calls | map(.error)),
		([$all[].other_calls[].device] | unique),
		($all[6] | .breakdown_ns.device_wait >= 2.5e8 and (.other_calls[1] |
			.start_ns < $own[6].timeout_at_ns and .start_ns + .duration_ns > $own[6].timeout_at_ns))]')"
}

@test "--kernel nests a module's functions under their call, and explain names the one that grew" {
	is '[["vnpu_ioctl",0,"0x40105601"],["vnpu_map_input",1,"0x40105601"],["vnpu_bounce_input",2,"0x40105601"],["vnpu_ioctl",0,"0x80285602"]]
[true,"vnpu"]' "$(check '$all[5].spans | map([.name, .depth, (.call | split(" ")[1])]),
		(.[2] | [.duration_ns >= $own[5].bounce_ns and .duration_ns < $all[5].other_calls[0].duration_ns, .module])')"
	has "during ioctl 0x40105601 on /dev/rknpu (vnpu_bounce_input)" "$(inftrace explain -i 5; inftrace explain -i 6)"
}

@test "--kernel counts missed returns, leaves out interrupts, and names what cannot be probed" {
	# vnpu_finish_job runs only in the handler and its thread, and the poll of vnpu_app is one more.
	is "[[$((CROWD + 1)),true],false,true]" "$(check '$report[0] |
		[(.spans[] | select(.name == "do_sys_poll") | [.count + .untimed, .untimed > 0]),
		any(.spans[]; .name == "vnpu_finish_job"), any(.notes[]; contains("refuses to probe do_syscall_64 ("))]')"
}

@test "a wake-up is traced to its interrupt, through a threaded handler and through a worker" {
	# On a loaded machine a job can end before its thread sleeps, so each kind has several tries.
	is '[true,true,true]' "$(check 'def has_chain($kind; $truth; $steps): any(range($own | length);
			$own[.] as $one | $one.kind == $kind and any($all[.].states[].wake_up | values;
				.[0].time_ns <= $one[$truth] and $one[$truth] <= .[-2].time_ns and .[-1].step == "running" and
				(.[:-2] | map("\(.step) \(.name | split("/")[0])")) == $steps));
		[has_chain("plain"; "irq_at_ns"; ["interrupt vnpu"]),
		has_chain("threaded"; "irq_at_ns"; ["interrupt vnpu", "woken irq", "running irq"]),
		has_chain("timeout"; "timeout_at_ns"; ["interrupt timer", "soft_interrupt TIMER", "woken kworker", "running kworker"])]')"
}
