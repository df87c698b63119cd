#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Fails if a folder of user/ includes from one that is not listed for it. Each lists only earlier ones.
set -euo pipefail

while read -r folder below; do
	if grep -nP "^#include \"(?!($folder|${below// /|})/)\w+/" "user/$folder"/*.[chS]; then
		echo "user/$folder may include only from: $below" >&2
		exit 1
	fi
done << END
util util
capture util
agent capture
probe util capture agent
record util capture agent probe
analysis util capture
output util capture probe analysis
session util capture agent probe record analysis
doctor util agent probe record output session
cli util capture probe record analysis output session doctor
END
