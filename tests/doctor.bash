# SPDX-License-Identifier: BSD-2-Clause
# For the output of a "run inftrace doctor".
# shellcheck disable=SC2154

# Loading a real driver is slow, so only the tests of OpenCL do.
export OCL_ICD_VENDORS=/nonexistent

# verdict_is VERDICT ROW: a check, or the start of something that inftrace can do.
verdict_is() {
	is "$1" "$(grep -m1 -oP "^  \K(yes|root|unknown|no)(?= +\Q$2\E( |$))" <<< "$output")" ||
		! echo "for $2, in: $output"
}

missing_options() {
	sed -n 's/^  CONFIG_\(.*\)=y$/\1/p' <<< "$output" | xargs
}

# hiding FOLDER... -- COMMAND...: runs the command where those folders are empty.
hiding() {
	# shellcheck disable=SC2016
	unshare --mount sh -c 'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"' sh "$@"
}

# By descriptor, because the build may be where that user cannot go.
doctor_as_nobody() {
	setpriv --reuid nobody --regid nogroup --clear-groups /proc/self/fd/9 doctor 9< "$INFTRACE"
}
