#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# The help, and the man page and completion that are derived from it.
# shellcheck disable=SC2034,SC2154
load helpers

PACKAGE=$TESTS/../scripts/package

# From the source, so that one which the help leaves out is noticed.
commands() {
	sed -n 's/^int command_\([a-z]*\)(.*/\1/p' "$TESTS/../user/cli/commands.h"
}

# From argp's short usage, which neither the man page nor the completion reads.
long_options() {
	inftrace "$1" --usage | grep -oP -- '\[\K--[a-z-]+' | sort -u
}

# What Tab offers at the end of this line, whose first word is the program.
offers() {
	bash -c '. /usr/share/bash-completion/bash_completion; . "$1"; shift
		compopt() { :; }
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
		COMP_POINT=${#COMP_LINE}
		_inftrace "$1"
		printf "%s\n" "${COMPREPLY[@]}"' bash "$PACKAGE/completion.bash" "$INFTRACE" "$@" | sort -u | xargs
}

@test "--version is the same for the program and each command" {
	run -0 inftrace --version
	[[ $output =~ ^inftrace\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
	is "$output" "$(inftrace report --version)"
}

@test "every command's help has examples, and it takes their options" {
	for command in $(commands); do
		run -0 inftrace help "$command"
		mapfile -t examples < <(sed -nE "1,/^Examples:/d; s/ +[#|] .*//; s/ -- .*//; s/ 412/ $$/
			s/^  (sudo )?inftrace //p" <<< "$output")
		((${#examples[@]} >= 2))
		for example in "${examples[@]}"; do
			has "Usage: inftrace $command" "$(xargs "$INFTRACE" <<< "$example --help")"
		done
		grep -q "^| \`$command" "$TESTS/../docs/commands.md"
	done
}

@test "the man page has every option under its command, and groff has no complaint" {
	"$PACKAGE/man-page.sh" "$INFTRACE" /opt/it > page.1
	run -0 --separate-stderr groff -man -ww -Tascii -P-cbou -rLL=300n page.1
	is "" "$stderr"
	has /opt/it/lib/inftrace/libinftrace-agent.so "$output"
	for command in $(commands); do
		is "$(long_options "$command" | grep -vxE -- '--(help|usage|version)')" \
			"$(awk -v heading="   inftrace $command" '/^(   )?[^ ]/ { inside = $0 == heading } inside' <<< "$output" |
				grep -oP -- '^ {7}(-., )?\K--[a-z-]+' | sort)"
	done
	has "Leave out each model's first N inferences" "$output"
}

@test "Tab completes commands, options, choices, files, and the traced command" {
	is "$({ commands; echo --help; echo --version; } | sort | xargs)" "$(offers "")"
	for command in $(commands); do
		is "$(long_options "$command" | xargs)" "$(offers "$command" --)"
	done
	is "armnn chrome perfetto" "$(offers export --format "")"
	is "p50 p99 position" "$(offers report --sort p)"
	is "multi" "$(offers record --uprobes m)"
	is "" "$(offers report --warmup "")"
	has "$$" "$(offers record -p "$$")"
	touch one.data
	is one.data "$(offers report on)"
	is one.data "$(offers record -o on)"
	has sha256sum "$(offers record -q -- sha256)"
}
