#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# Targets in other namespaces, files that are not where they were, and inftrace in a namespace.
# shellcheck disable=SC2016,SC2154
load helpers
load containers

# traces_service LIB: -p finds the plugin's functions by that name, and sees both inferences.
traces_service() {
	rm -f record.log
	start_record --inference "$1:plugin_infer" --layer "$1:plugin_layer" -p "$pid"
	await_recording
	touch go
	wait "$recorder"
	rm go
	is "[[$pid,\"ok\",2],[$pid,\"ok\",2]]" "$(layer_counts)"
}

@test "-p traces a process with a root of its own, under the ids that it has here" {
	make_image
	for kind in pivot chroot overlay; do
		contain $kind "${SERVICE[@]}" > out
		has plugin_infer "$(inftrace probes --inference plugin_infer -p "$pid")"
		traces_service libplugin
		is "4 6 4 6" "$(xargs < out)"
		is true "$(inferences 'all(.tid == .pid and .thread_ns != null)')"
	done
}

@test "a library can be named by its path in the container, which the host lacks" {
	make_image
	contain pivot "${SERVICE[@]}" > /dev/null
	run -1 record --layer /app/libtypo.so:plugin_layer -p "$pid"
	has "no file named /app/libtypo.so" "$output"
	traces_service /app/libplugin.so
}

@test "where the host has another file at that path, the container's is the one probed" {
	make_image
	mkdir -p "image$PWD"
	cp "$W/libplugin-O0.so" "image$PWD/plugin.so"
	cp "$W/libplugin.so" plugin.so
	contain pivot env {LD_PRELOAD,PLUGIN}="$PWD/plugin.so" /app/lifecycle reload 2 > out
	traces_service "$PWD/plugin.so"
	is "4 6 4 6" "$(xargs < out)"
}

@test "a library that was replaced or deleted on disk is traced as it was loaded" {
	for name in "$PWD/plugin.so" plugin.so; do
		for change in "cp --remove-destination $W/libplugin-O0.so" rm; do
			rm -f ready
			cp --remove-destination "$W/libplugin.so" plugin.so
			start env {LD_PRELOAD,PLUGIN}="$PWD/plugin.so" "$W/lifecycle" reload 2 > out
			await_file ready
			$change plugin.so
			traces_service "$name"
			is "4 6 4 6" "$(xargs < out)"
		done
	done
}

@test "a name that is only in a container's mapped file is read from that file" {
	make_image
	printf 'conv7\0' > names
	contain overlay /app/rough mapped 1
	start_record --runtime-file "$TESTS/workloads/rough.ini" -p "$pid"
	await_recording
	touch go
	eventually statuses_are "1 ok"
	is '"conv7"' "$(inferences '.[0].layers[0].name')"
}

# Runs a command as the first process of a PID namespace.
inside() {
	needs_root
	unshare --pid --fork --kill-child "$@"
}

@test "inside a PID namespace, inftrace launches and attaches, with that namespace's ids" {
	inside --mount-proc "$INFTRACE" record -q "${OWN[@]}" -- sh -c \
		'echo $$ > pid; exec "$0" dlopen 2' "$W/lifecycle" > /dev/null
	pid=$(< pid)
	is "[[$pid,\"ok\",2],[$pid,\"ok\",2]]" "$(layer_counts)"

	start inside --mount-proc sh -c '"$1" crowd 2 & until [ -e ready ]; do sleep 0.02; done
		exec "$0" record --inference own_infer --layer own_layer -p 2' "$INFTRACE" "$W/rough" 2> record.log
	await_recording
	touch go
	wait "$pid"
	is '[[2,"ok",2],[2,"ok",2]]' "$(layer_counts)"
}

@test "with the /proc of another PID namespace, it refuses and says what to do" {
	run -1 inside "$INFTRACE" record -- touch ran
	has "--mount-proc" "$output"
	[[ ! -e ran ]]
	run -1 inside "$INFTRACE" probes -p 1
	has "--mount-proc" "$output"
	run -1 inside "$INFTRACE" doctor
	has "--mount-proc" "$output"
}

@test "a time namespace matters only if its clock is shifted, and then inftrace says so" {
	local shifted=(unshare --time --boottime 1000 --fork) level=(unshare --time --boottime 0 --fork)

	run -1 "${shifted[@]}" "$INFTRACE" record -- true
	has "${level[*]}" "$output"
	"${shifted[@]}" "${level[@]}" "$INFTRACE" record -q --agent-only "${OWN[@]:0:4}" -- \
		"${level[@]}" "$W/rough-shared" plain
	is '[0,true]' "$(report '[.lost_events, .inferences[0].count > 0]')"
	run -0 record --agent-only "${OWN[@]:0:4}" -- "${shifted[@]}" "$W/rough-shared" plain
	has "is in a time namespace" "$output"
}

@test "inside a PID namespace, or by the agent alone, it says that it cannot see into one further in" {
	run -0 inside --mount-proc "$INFTRACE" record "${OWN[@]:0:4}" -- unshare --pid --fork "$W/rough" plain
	has "is in a PID namespace within" "$output"
	run -0 record --agent-only "${OWN[@]:0:4}" -- unshare --pid --fork "$W/rough-shared" plain
	has "is in a PID namespace within" "$output"
}
