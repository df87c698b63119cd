#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# --runtime-file, starting from the description that the manual walks through.
# shellcheck disable=SC2016,SC2154
load helpers

# describe [LINES]: writes tiny.ini. The lines join its [layer], and may open more sections.
describe() {
	sed -n '/^   ```ini/,/^   ```$/ { /```/d; p }' "$TESTS/../docs/runtimes/descriptions.md" |
		MORE=${1-} awk '/\[names kinds\]/ { print ENVIRON["MORE"] } 1' > tiny.ini
}

trace() {
	record -q --runtime-file tiny.ini -- "$W/tiny" "$@"
}

# refused TEXT MESSAGE
refused() {
	printf '%b' "$1" > bad.ini
	run -1 inftrace probes --runtime-file bad.ini "$W/tiny"
	has "$2" "$output"
}

# bats test_tags=perf,guest
@test "the manual's description gives names, types and shapes" {
	describe
	trace failing
	is '[["tiny","net 0","ok"],["tiny","net 0","failed"],["tiny","net 0","ok"]]' \
		"$(inferences 'map([.runtime, .model, .status])')"
	is '[[["conv","Convolution",[[1,8,8,3]]],["relu","Relu",[[1,192]]],["out","Softmax",[[]]]]]' \
		"$(inferences 'map(.layers | map([.name, .type, .outputs])) | unique')"
	is '[]' "$(report .notes)"
}

@test "a description reads the same however it is saved" {
	describe
	inftrace probes --runtime-file tiny.ini "$W/tiny" > clean
	{
		printf '\xef\xbb\xbf'
		sed -E 's/^ *(\[[a-z]+|[a-z]+ =)/\t\U\1/; s/arg0/ARG0/; s/$/  # why\r\n\r/' tiny.ini
	} > saved.ini
	inftrace probes --runtime-file saved.ini "$W/tiny" | diff clean -
	sed -E 's/(name|symbol) = ([a-z_]+)$/\1 = "\2"/; s/ /\xc2\xa0/g' tiny.ini > pasted.ini
	inftrace probes --runtime-file pasted.ini "$W/tiny" | diff clean -
}

@test "a mistake gets its file, line and cause" {
	local start='[runtime]\nname = x\n[layer]\nsymbol = op_run\n'

	refused '[layer]\nsymbol = f\n' 'bad.ini:1: a description starts with [runtime]'
	refused "${start}nmae = arg0\n" "bad.ini:5: [layer] has no key 'nmae'"
	refused "${start}\n\nname = [arg0 + 8\n" 'bad.ini:7: expected ] at the end'
	refused "${start}name = [argument]\n" "bad.ini:5: 'argument' is not"
	refused "${start}object = arg0\nobject = arg1\n" 'bad.ini:6: object was already given on line 5'
	refused "${start}layout = node\n" 'bad.ini:5: there is no [layout node]'
	refused "${start}layout = node\n[layout node]\ninputs = 1\n" 'bad.ini:7: inputs and input go together'
	refused "${start}stack = arg1\n" 'bad.ini:5: stack means nothing in [layer]'
	refused "${start}object = result\n" 'bad.ini:5: this is read at the entry'
	refused "${start}type = kind[arg0]\n" "bad.ini:5: 'kind' is not a type such as s32, or a table"
	refused "${start}outputs = 1\noutput = arg0\nrank = 1\n" 'bad.ini:7: rank needs dimensions'
	refused "${start}outputs = 1\noutputs = 2\n" 'bad.ini:6: outputs was already given on line 5'
	refused "${start}[layout op 1]\nname = arg0\n" "bad.ini:5: no function takes this layout"
	refused "${start}[names kinds]\n0 = Add, Relu\n" 'bad.ini:6: entries are set apart by spaces'
	refused "${start}[inference]\nsuccess = 0\nfailed = result\n" 'bad.ini:7: an earlier line'
	refused "${start}[naming]\nsymbol = f\nobject = result\ncheck = [arg0]\n" 'bad.ini:5: object and check'
	refused "${start}[lair]\n" "bad.ini:5: 'lair' is no kind of section"
	refused "${start}[inference]\nobject = arg0\n" 'bad.ini:5: this section finds no function'
	refused '\xff\xfe[\0r\0' 'saved as UTF-8'
	run -1 inftrace record --runtime-file missing.ini -- touch ran
	has 'cannot read missing.ini' "$output"
	[[ ! -e ran ]]
}

@test "a layout that does not match gives positions, and one line that says so" {
	describe
	trace other-version
	is '[[0,null,null,3],[1,null,null,3],[2,null,null,3]]' \
		"$(report '.layers | map([.position, .name, .type, .count])' --sort position)"
	is 1 "$(report '.notes | length')"
	has 'description of tiny does not know the layout' "$(report .notes)"
}

@test "a misspelt function, and a name at a wrong offset, are not passed over in silence" {
	describe
	sed -i 's/net_run/net_rn/; s/arg0 + 8/arg0 + 16/' tiny.ini
	trace
	has 'no inference of tiny can be probed. For [inference], no symbol matches' "$(report .notes)"
	has 'description of tiny does not know the layout' "$(report .notes)"
}

@test "of rival layouts, the first that holds counts" {
	describe 'layout = where
		[layout where faulting]
		backend = "first"
		expect = [[arg0 + 20]]
		[layout where unexpected]
		backend = "second"
		expect = s32[arg0 + 4] == 1
		[layout where right]
		backend = "3 ; # rd" ; why'
	trace
	is '[["3 ; # rd","second","3 ; # rd"]]' "$(inferences 'map(.layers | map(.backend)) | unique')"
}

@test "each inference has the shapes that it ran with" {
	describe
	trace growing
	is '[1,2,3]' "$(inferences 'map(.layers[0].outputs[0][0])')"
	is '[[3,true],[3,false]]' "$(report '.layers[:2] | map([.count, .shapes_vary // false])' --sort position)"
}

@test "a model is named by its file, whose untouched pages still give names" {
	describe 'file = [arg0 + 8]'
	for model in one two; do
		for name in a b c; do
			printf %s "$model.$name" | dd bs=128K conv=sync status=none
		done > $model.bin
	done
	trace mapped one.bin two.bin
	is '[["one.bin","one.a","one.b","one.c"],["two.bin","two.a","two.b","two.c"]]' \
		"$(inferences 'map([.model, .layers[].name])')"
}

@test "layers on worker threads join the only inference that is open" {
	describe
	trace workers
	is '[[3,true]]' "$(inferences 'map(. as $own | [(.layers | length), all(.layers[]; .tid != $own.tid)]) | unique')"
	record -q --inference net_run --layer op_run -- "$W/tiny" workers
	is '[3,3,3]' "$(inferences 'map(.layers | length)')"
}

@test "among several inferences, a worker's layer joins its caller's, and otherwise none" {
	describe 'caller = arg1'
	trace side-by-side
	is '[["a","b","c"],["conv","relu","out"]]' "$(inferences 'map(.layers | map(.name)) | unique')"
	describe
	trace side-by-side
	is '[[]]' "$(inferences 'map(.layers) | unique')"
	is '[[null,3]]' "$(report '.layers | map([.model, .count]) | unique')"
}

@test "one runtime inside another is one inference, and the outer's extra time is overhead" {
	describe
	printf '[runtime]\nname = other\n[inference]\nsymbol = other_run\n[layer]\nsymbol = other_op\n' > other.ini
	record -q --runtime-file tiny.ini --runtime-file other.ini -- "$W/tiny" nested
	is '[["tiny",[0,0,1,1,1,0]]]' "$(inferences 'map([.runtime, (.layers | map(.depth // 0))]) | unique')"
	is true "$(inferences 'all(.driver_ns == .duration_ns and .driver_overhead_ns >= 2200000 and
		.driver_overhead_ns <= .duration_ns - ([.layers[0, 2, 3, 4, 5].duration_ns] | add))')"
	is '[["tiny around other",3]]' "$(report '.drivers | map([.name, .overhead.count])')"
}

@test "a description with the name of a built-in one replaces it" {
	printf '[runtime]\nname = armnn\n[inference]\nsymbol = armnn::Runtime::EnqueueWorkload\n' > mine.ini
	record -q --runtime-file mine.ini -- "$W/armnn_app" quiet 1
	is '[["armnn::Runtime::EnqueueWorkload",[]]]' "$(inferences 'map([.model, .layers])')"
}
