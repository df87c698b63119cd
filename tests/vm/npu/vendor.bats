#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# inftrace on a driver that has no tracepoints, whose own measurements are the truth.
# shellcheck disable=SC2016,SC2154
load ../../helpers

PAGE=$TESTS/../docs/driver-debugging.md
APP=(--inference vnpu_app:infer)

setup_file() {
	[[ -e /dev/vnpu ]] || insmod "$MODULES/vnpu.ko"
}

teardown() {
	rm -f /dev/rknpu
	sysctl -q kernel.dmesg_restrict=1
}

# The page's blocks of one kind, into the files KIND.1, KIND.2 and so on.
take_blocks() {
	awk -v kind="$1" '/^```/ { file = $0 == "```" kind ? kind "." ++count : ""; next }
		file { print > file }' "$PAGE"
}

# Without what differs from run to run: times, shares, bars, places in a ranking and spacing.
words() {
	sed -E 's/[+-]?[0-9]+\.[0-9]+( [mun]?s)?//g; s/│.*│//; s/[[:space:]]+/ /g; s/^ | $//g; s/job [0-9]+/job/; /explain -i/d'
}

@test "the manual's walk-through finds the timeout, the slow resume and the slow path" {
	take_blocks ini
	take_blocks console
	mv ini.1 rknn.ini
	is "console.1 console.2 console.3 console.4" "$(echo console.*)"
	for block in console.*; do
		PATH=$BUILD:$W:$PATH sh -c "$(sed -n '1s/^\$ \(sudo \)\?//p' "$block")" > "$block.out" 2> "$block.err"
		is "" "$(tail -n +2 "$block" | words | grep -vxFf <(cat "$block".* | words))"
	done

	inftrace timeline --json > ours.json 2> /dev/null
	is '[]' "$(jq -nc --slurpfile own console.1.out --slurpfile ours ours.json '
		def span($name): first(.spans[] | select(.name == $name)).duration_ns;
		def only($key): [$ours[] | select(has($key)).id];
		{
			"all are ok": ($ours | map(.status) == [range(30) | "ok"]),
			"the API is timed": ($ours[1].spans[:2] | map(.name) == ["rknn_outputs_get", "rknn_inputs_set"]),
			"the slow path": ($ours[7] | span("vnpu_bounce_input") >= $own[7].bounce_ns),
			"the time of the log": ($ours[14] | first(.kernel_log[] | select(.level == "err")).time_ns as $time |
				$time > $own[14].timeout_at_ns - 2e6 and $time < .clocks[0].time_ns + 2e6),
			"who changed clocks": (only("clocks") == [15, 23]),
			"the rates": ([$ours[14, 22].clocks[].hz] == [$own[14, 22].hz]),
			"the changes of power": ([$ours[] | [.id, (.power[]? | select(.device == "vnpu").change)] | select(.[1])] ==
				[[22, "suspend"], [23, "resume"]]),
			"the time of the resume": ($ours[22] | first(.power[] | select(.device == "vnpu")).duration_ns as $ns |
				$ns >= $own[22].resume_ns and $ns <= span("vnpu_submit")),
		} | with_entries(select(.value != true)) | keys')"
	is '[[2,23],[400000000,15]]' "$(report '[(.resumes[] | select(.device == "vnpu") | [.count, .worst_inference]),
		(.clocks[] | [.lowest_hz, .lowest_from])]')"
}

# Three jobs of the rig's other driver, which a timer suspends after each.
autosuspend_thrice() {
	cd /sys/bus/platform/devices/npu.0 || return
	for _ in 1 2 3; do
		until [[ $(< power/runtime_status) == suspended ]]; do sleep 0.05; done
		echo 1000 0 0 0 0 > job
	done
}

@test "a known node needs no option, autosuspends are told from their timers, and a flood hides no error" {
	export -f autosuspend_thrice
	cp -a /dev/vnpu /dev/rknpu
	echo on > /proc/sys/kernel/printk_devkmsg
	echo '<3>before the recording' > /dev/kmsg
	record -q --no-npu "${APP[@]}" -- bash -c 'echo "<3>before the first call" > /dev/kmsg; $0 plain
		for i in $(seq 1200); do echo "<7>noise $i"; done > /dev/kmsg; $0 timeout
		autosuspend_thrice' "$W/vnpu_app" > /dev/null
	is '["before the first call","timed out"]' \
		"$(report '.kernel_warnings | map(.text | capture("(?<part>before.*|timed out)").part)')"
	has "came too fast" "$(report .notes)"
	inftrace export --format chrome -o trace.json 2> /dev/null
	is '["resume","suspend","resume","suspend","resume"]' "$(jq -c '.traceEvents |
		first(.[] | select(.args.name == "Power of npu.0")) as $track |
		map(select(.cat == "power" and .pid == $track.pid and .tid == $track.tid)) | sort_by(.ts) | map(.name)[:5]' trace.json)"
	is '[1200,"noise 1200",true]' "$(jq -c '[.traceEvents[] | select(.cat == "kernel_log" and (.name | startswith("noise")))] |
		[length + (map(.args.skipped // 0) | add), max_by(.ts).name,
			length <= 502 + (map(.ts) | max - min) / 1e6 * 20 + 40]' trace.json)"
}

@test "the log reaches no user who may not read it, and nothing is read without a device" {
	record -q "${APP[@]}" -- "$W/vnpu_app" timeout > /dev/null
	is '[1,null,null,null]' "$(report '[.inferences[0].count, .kernel_warnings, .resumes, .clocks]')"

	export SUDO_UID=65534 SUDO_GID=65534
	sysctl -q kernel.dmesg_restrict=1
	cp "$W"/{vnpu_app,librknnrt.so} /run
	record -q --device /dev/vnpu -- /run/vnpu_app timeout > /dev/null
	run -1 grep -c "timed out" inftrace.data
	is '[null,"vnpu_core",true]' "$(report '[.kernel_warnings, .clocks[0].name, any(.notes[]; test("kernel log is left out"))]')"

	sysctl -q kernel.dmesg_restrict=0
	record -q --device /dev/vnpu -- /run/vnpu_app timeout > /dev/null
	grep -q "timed out" inftrace.data
}
