#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# record --keep-slower-than and --max-size. tests/unit/flight_test.c compares them with a plain capture.
# shellcheck disable=SC2016,SC2154
load helpers

SERVICE=(--inference service:serve --layer 'service:*_layer')
FLIGHT=("${SERVICE[@]}" --keep-slower-than 250ms)

counts_are() {
	[[ $(report '.inferences | map(.count)' 2> /dev/null) == "$1" ]]
}

@test "it counts every inference, and keeps the slow one and its neighbours whole" {
	record -q "${FLIGHT[@]}" -- "$W/service" stall 4000
	is '[4000,[4000,8000],false]' "$(report '[.inferences[0].count, (.layers | map(.count) | sort), .truncated]')"
	is '[17,true,true]' "$(inferences '[(map(select(.id >= 1993 and .id <= 2009)) | length), length < 1000,
		all(.status == "ok" and (.layers | length) == 3)]')"
	is true "$(inftrace timeline --json -i 2001 | jq '.layers[1].duration_ns > 3e8')"
	is '[2001,"slept",true]' "$(inftrace explain --json | jq -c '[.id, .causes[0].cause, .excess_ns > 2.9e8]')"
	inftrace export --format chrome -i 2001 -o slow.json
	grep -q hot_layer slow.json

	run -0 inftrace report
	has "Detail was kept only for inferences slower than 250.0 ms" "$output"
	[[ $output != *damaged* ]]
	run -1 inftrace timeline -i 1000
	has "it is in the statistics, but detail was kept only around" "$output"
	run -1 inftrace timeline -i 4001
	has "has no inference 4001" "$output"
	run -0 inftrace diff --fail-above 5% inftrace.data inftrace.data
	has serve "$output"
}

@test "after kill -9 it has the statistics, and the inference that never ended" {
	start "$W/service" hang 2000
	await_file waiting
	start_record "${FLIGHT[@]}" -p "$pid"
	await_recording
	touch go
	await_file ready
	eventually counts_are '[4000]'
	kill -KILL "$recorder"
	wait "$recorder" || true
	is '[4000,true]' "$(report '[.inferences[0].count, .truncated]')"
	has "No end was seen of 1 inference: 'inftrace timeline -i 2001'" "$(inftrace report)"
	is '[[2001,"light_layer"]]' "$(inferences 'map(select(.status != "ok") | [.id, .layers[0].name])')"
	is true "$(inferences 'map(.id) | index(2000) != null and index(500) == null')"
}

@test "kept inferences have their OpenCL commands, with device times" {
	record -q --inference 'opencl_app*:infer' --layer 'opencl_app*:layer_*' --keep-slower-than 1us \
		-- "$W/opencl_app" pipeline 20 > /dev/null
	is '[20,true]' "$(inferences '[length, all(.kernels[0].end_ns > 0 and (.transfers | length) == 2)]')"
	is '[20]' "$(report '.kernels | map(.count)')"
}

@test "--max-size rotates the oldest away, and the file is whole while it does" {
	start_record -q "${SERVICE[@]}" --max-size 1M --ring-size 64M -- "$W/service" flood 36000
	eventually test -s inftrace.data
	while kill -0 "$recorder" 2> /dev/null; do
		run -0 inftrace report
		[[ $output != *damaged* ]]
		sleep 0.2
	done
	wait "$recorder"
	(($(stat -c %s inftrace.data) <= 1 << 20))
	is inftrace.data "$(echo inftrace.data*)"
	local gone
	gone=$((36000 - $(report '.inferences[0].count')))
	has "up to inference $gone, was rotated away" "$(inftrace report)"
	for id in $((gone + 1)) 36000; do
		is '["ok",3]' "$(inftrace timeline --json -i "$id" | jq -c '[.status, (.layers | length)]')"
	done
	run -1 inftrace timeline -i "$gone"
	has "which --max-size rotated away" "$output"
}

@test "the statistics that an earlier release stored are still read" {
	cp "$TESTS/captures/v2-flight.data" inftrace.data
	is '[400,[400,800],201]' "$(report '[.inferences[0].count, (.layers | map(.count) | sort), .inferences[0].slowest[0].id]')"
	cp "$TESTS/captures/v2-budget.data" inftrace.data
	is '[[132,125,34960],[131,123,15599]]' "$(report '.inferences | map([.count, .without_layers, .tracing_avg_ns])')"
}

@test "the capture is private to whoever called sudo" {
	chmod 777 .
	SUDO_UID=65534 SUDO_GID=65534 SUDO_USER=nobody record -q --user root "${FLIGHT[@]}" -- true
	is "65534 600" "$(stat -c '%u %a' inftrace.data)"
}

@test "a bound that is too small, or a time that is none, is refused" {
	run -2 inftrace record --max-size 100K -- true
	has "at least 1M" "$output"
	run -2 inftrace record --keep-slower-than soon -- true
	has "takes a time" "$output"
}
