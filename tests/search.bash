# SPDX-License-Identifier: BSD-2-Clause
DESCRIPTION=$TESTS/workloads/hidden.ini

# "ADDRESS NAME" for each function of hidden.ini in what "probes" has printed.
found_functions() {
	awk -F '  +' '$3 == "hidden" && $4 ~ /^0x/ { print $4, $NF }' | sort
}

# The same from nm, for each of its sections.
truth_of() {
	nm -C "$1" | sed -E 's/^0*([0-9a-f]+) . /0x\1 /; s/\([^()]*\)$//' |
		awk 'NR == FNR { wanted[$0]; next } substr($0, length($1) + 2) in wanted' \
			<(sed -En 's/^\[(inference|layer|driver) (.*)\]$/\2/p' "$DESCRIPTION") - | sort -u
}
