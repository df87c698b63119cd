#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# --budget, and what the report says that tracing added.
# shellcheck disable=SC2016,SC2154
load helpers

SAMPLED=(--inference 'sampled:infer_*' --layer sampled:layer)
MEDIAN='def median: sort | .[length / 2 | floor];'

# How often layers have come back after an inference without them.
reopenings() {
	inferences '[map(.layers != null) | . as $all | range(1; length) | select($all[.] > $all[. - 1])] | length' 2> /dev/null
}

has_reopened() {
	(($(reopenings) >= $1))
}

has_closed() {
	(($(inferences 'map(select(.status == "ok" and .layers == null)) | length' 2> /dev/null) >= $1))
}

# Without uprobe_multi, it is the only one.
await_windows() {
	eventually has_closed 50
	[[ $(report .notes 2> /dev/null) == *'one opening window'* ]] || eventually has_reopened "$1"
}

finish() {
	touch stop
	wait "$recorder"
}

@test "every inference is timed, and those in a window have all their layers" {
	start_record --budget 0.9% "${SAMPLED[@]}" -- "$W/sampled" > truth.json
	await_windows 2
	finish
	is "$(($(wc -l < truth.json) - 1)) ok" "$(statuses)"
	is '[["infer_long",40],["infer_short",10]]' \
		"$(inferences 'map(select(.layers) | [.model, (.layers | length)]) | unique')"
	is '["exact"]' "$(inferences '[.[].layers[]?.end] | unique')"
	# No layer is shorter than the program found it, or longer than its inference.
	is true "$(inferences '. as $all | all(range(length) | select($all[.].layers);
		($all[.].layers | map(.duration_ns) | add) as $sum |
		$sum >= $truth[.].layer_ns and $sum <= $truth[.].ns)' --slurpfile truth truth.json)"

	inferences 'map(select(.model == "infer_long")) | map(select(.layers)) as $with |
		[length, ($with | length), 100 * ([$with[].layers[].duration_ns] | add) / ($with | map(.duration_ns) | add)]' > expected
	is true "$(inftrace report --json | jq --slurpfile expected expected '$expected[0] as [$all, $with, $share] |
		(.inferences[] | select(.model == "infer_long")) as $model | .layers[] | select(.model == "infer_long") |
		$model.count == $all and $model.without_layers == $all - $with and $model.outside_layers.count == $with and
		.count == 40 * $with and (.model_pct - $share | fabs) < 0.01 and .pct == null')"
	has "in $(jq -r '"\(.[1]) of \(.[0])"' expected) inferences" "$(inftrace report)"
	has 'To keep within --budget 0.9%' "$(inftrace report)"
}

@test "between windows, the code of an attached process is as it was" {
	touch stop
	original=$("$W/sampled" | jq .code)
	rm stop
	WAIT=1 start "$W/sampled" > truth.json
	await_file ready
	start_record --budget 0.9% "${SAMPLED[@]}" -p "$pid"
	await_recording
	touch go
	await_windows 1
	eventually has_closed 300
	finish
	inferences '[to_entries[] | {with: (.value.layers != null), probed: ($truth[.key].code != $original)}]' \
		--slurpfile truth truth.json --argjson original "$original" > states.json
	is true "$(jq 'map(select(.with).probed) | map(select(.)) | length > 2' states.json)"
	is true "$(jq 'map(select(.with | not).probed) | (map(select(not)) | length) > length / 2' states.json)"
}

# bats test_tags=guest
@test "with perf events there is one opening window, and the report says so" {
	UPROBES=perf start_record --budget 0.9% "${SAMPLED[@]}" -- "$W/sampled" > truth.json
	eventually has_closed 200
	finish
	has 'one opening window' "$(inftrace report)"
	is 0 "$(reopenings)"
	is true "$(inferences 'map(select(.layers)) | length >= 20')"
}

@test "Arm NN's layers keep their names across windows, with the agent and without" {
	record -q -o plain.data -- "$W/armnn_app" plain 2 > /dev/null
	layers='[.layers[] | [.name, .type]]'
	for way in -q --no-agent; do
		rm -f stop inftrace.data
		start_record "$way" --budget 0.02% -- "$W/armnn_app" until-stopped > /dev/null
		eventually has_closed 20
		finish
		is "$(inftrace timeline --json -i 2 plain.data | jq -c "[$layers]")" \
			"$(inferences "map(select(.layers) | $layers) | unique")"
	done
}

@test "a budget that is enough leaves nothing out" {
	record -q --budget 50% -- "$W/armnn_app" plain 20 > /dev/null
	is '[20,0]' "$(report '.inferences[] | [.count, .without_layers]')"
	is '[]' "$(report .notes)"
}

@test "explain, diff and the exports take inferences without layers" {
	start_record --budget 0.9% "${SAMPLED[@]}" -- "$W/sampled" > truth.json
	eventually has_closed 100
	finish
	slowest=$(inferences 'map(select(.layers == null)) | max_by(.duration_ns).id')
	is '[]' "$(inftrace explain -i "$slowest" --json | jq -c '[.causes[].cause | select(. == "layer" or . == "runtime")]')"
	is '[null]' "$(inferences 'map(select(.layers == null).breakdown_ns) | unique')"
	has 'Its layers were not recorded' "$(inftrace timeline -i "$slowest")"
	inftrace diff inftrace.data inftrace.data --fail-above 5%
	inftrace export --format chrome -o trace.json
	is "$(report '[.layers[].count] | add')" "$(jq '[.traceEvents[] | select(.name == "layer")] | length' trace.json)"
}

@test "diff does not call layers removed that a budget left out" {
	start_record --budget 0.001% -- "$W/armnn_app" until-stopped > /dev/null
	eventually has_closed 20
	finish
	warmup=$(inferences 'map(select(.layers)) | length')
	record -q -o plain.data -- "$W/armnn_app" plain $((warmup + 6)) > /dev/null
	is '[]' "$(inftrace diff --json --warmup "$warmup" plain.data inftrace.data | jq -c .removed)"
	is '[]' "$(inftrace diff --json --warmup "$warmup" inftrace.data plain.data | jq -c .added)"
}

@test "top gives a layer's time by the inferences that had layers" {
	needs_root
	start "$INFTRACE" top -i 300ms --budget 0.9% "${SAMPLED[@]}" -- sh -c '"$0" > /dev/null' "$W/sampled" > frames 2> notes
	eventually awk '$2 == "sampled" && $3 == "infer_long" && $NF > 60 { found = 1 } END { exit !found }' frames
	touch stop
	wait "$pid"
	has 'To keep within' "$(cat notes frames)"
	# Its 40 layers spin for 100 us each.
	is true "$(awk '$2 == "infer_long" { print ($4 == "s" || $4 == "ms" && $3 >= 4) ? "true" : $0 }' frames | sort -u)"
}

@test "what tracing is said to add is near what the program's clock finds" {
	# The layers' calls are nearly all the work that tracing adds to, and a loaded machine spares a median.
	WAIT=1 start "$W/sampled" > truth.json
	await_file ready
	start_record "${SAMPLED[@]}" -p "$pid"
	await_recording
	touch go
	sleep 0.5
	finish
	found=$(jq -s "$MEDIAN"' [.[range(1; length - 1; 2)] | .ns - .layer_ns] | median' truth.json)
	said=$(inferences "$MEDIAN"' map(select(.model == "infer_short").tracing_ns) | median')
	echo "found $found, said $said"
	((said > found / 2 && said < found * 2))
	has 'Added by tracing' "$(inftrace report)"
}

@test "a budget has to be a percentage" {
	for bad in 0.01 0% 101% -1% x%; do
		run -2 inftrace record --budget "$bad" -- true
		has '--budget' "$output"
	done
}
