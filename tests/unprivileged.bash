# SPDX-License-Identifier: BSD-2-Clause
# Tests run in a folder of nobody's, with copies of the programs in $P: the build may be closed to it.
# shellcheck disable=SC2034
NOBODY=(setpriv --reuid nobody --regid nogroup --clear-groups)
PLUGIN=(--inference plugin_infer --layer plugin_layer)

setup_file() {
	needs_root
	P=$(mktemp -d)
	cp "$INFTRACE" "$W"/{armnn_app,opencl_app,opencl_app-dlsym,lifecycle,resident,refuse} \
		"$W"/lib{plugin,vendor}.so "$P"
	cp "$BUILD/agent.so" "$P/libinftrace-agent.so"
	chmod -R a+rX "$P"
	mkdir -m 777 "$P/cache"
	export P LIBRARY=$P/libvendor.so XDG_CACHE_HOME=$P/cache AGENT=$P/libinftrace-agent.so
}

teardown_file() {
	rm -rf "$P"
}

setup() {
	mkdir -m 777 "$P/$BATS_TEST_NUMBER"
	cd "$P/$BATS_TEST_NUMBER" || return
	started=()
	umask 0
}

# Sets $as to the words that start a recorder which lacks something.
lacking() {
	case $1 in
	nothing) as=() ;;
	bpf) as=("$P/refuse" bpf) ;;
	perf) as=("$P/refuse" "bpf,perf_event_open") ;;
	root) as=("${NOBODY[@]}") ;;
	root-and-perf) as=("${NOBODY[@]}" "$P/refuse" perf_event_open) ;;
	esac
	rm -f inftrace.data*
}

record_as() {
	"${as[@]}" "$P/inftrace" record "$@"
}

layers() {
	inferences 'map([.status, .runtime, .model, (.layers | map([.name, .type, .backend, .inputs, .outputs, .end]))])'
}

commands() {
	report '[(.kernels | map([.name, .count, .global, .local, .sum_ns > 0])),
		(.transfers | map([.direction, .count, .bytes]) | sort), (.calls | map([.name, .count]) | sort)]'
}
