#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# record -a probes everyone, so it is tested only in a guest.
# shellcheck disable=SC2154
# bats file_tags=guest
load ../helpers
load ../containers

setup_file() {
	((IN_GUEST)) || skip "system-wide tracing is tested only in a guest"
}

@test "-a sees each call once, in containers of one image and with a library that is gone" {
	local pids=() empty=()

	make_image
	for kind in overlay overlay pivot; do
		contain $kind "${SERVICE[@]}" > /dev/null
		pids+=("$pid")
	done
	rm ready
	cp "$W/libplugin-O0.so" gone.so
	start env {LD_PRELOAD,PLUGIN}="$PWD/gone.so" "$W/lifecycle" reload 2 > /dev/null
	pids+=("$pid")
	await_file ready
	rm gone.so
	# Empty descriptions replace those of the installed runtimes, whose probes take a guest long.
	for runtime in armnn opencl opencv-dnn; do
		printf '[runtime]\nname = %s\n' $runtime > $runtime.ini
		empty+=(--runtime-file "$runtime.ini")
	done
	start_record -a --no-sched "${empty[@]}" --inference '*.so:plugin_infer' --layer '*.so:plugin_layer'
	await_recording
	touch go
	wait "${started[@]:0:4}"
	kill -INT "$recorder"
	wait "$recorder"
	is "$(printf '%s\n' "${pids[@]}" | jq -sc 'map([., "ok", 2] | ., .) | sort')" "$(layer_counts)"
}
