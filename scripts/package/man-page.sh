#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# man-page.sh PROGRAM PREFIX: prints the man page, with the commands as PROGRAM's help has them.
set -euo pipefail

program=$1
here=$(dirname "$0")
# So wide that argp wraps nothing, and each option's text starts in one column.
export ARGP_HELP_FMT=rmargin=2000,opt-doc-col=60,no-dup-args-note

describe() {
	echo ".SS inftrace $1"
	"$program" "$1" --help | sed -E '/--(help|usage|version) /d; s/\\/\\e/g' | awk '
		function literal(text) { gsub(/-/, "\\-", text); gsub(/\047/, "\\(aq", text); return text }
		function prose(text) { gsub(/--/, "\\-\\-", text); gsub(/ -/, " \\-", text); return "\\&" text }
		/^$/ { next }
		sub(/^(Usage|  or): +/, "") { print ".B " literal($0) "\n.br"; next }
		/^Examples:/ { print ".PP\n.EX"; in_examples = 1; next }
		in_examples { print literal($0); next }
		/^ +-/ {
			names = substr($0, 1, 60)
			gsub(/^ +| +$/, "", names)
			print ".TP\n.B " literal(names) "\n" prose(substr($0, 61))
			next
		}
		{ sub(/^ +/, ""); print ".PP\n" prose($0) }
		END { if (in_examples) print ".EE" }'
}

text=$(< "$here/inftrace.1.in")
text=${text//@VERSION@/"$("$program" --version)"}
text=${text//@PREFIX@/"$2"}
printf '%s' "${text%@COMMANDS@*}"
"$program" --help | sed -nE 's/^  ([a-z]+)  +[A-Z].*/\1/p' | while read -r command; do
	describe "$command"
done
printf '%s\n' "${text#*@COMMANDS@?}"
