# SPDX-License-Identifier: BSD-2-Clause
# private_apt ARCH...: moves to a folder that is removed at the exit, and sets $apt to the options of
# an apt with lists of its own there, so that the machine need not know of a second architecture.
private_apt() {
	local IFS=,

	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work"/{lists,cache/archives}/partial
	cd "$work" || return
	touch status
	apt=(-o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o APT::Sandbox::User=root
		-o "Dir::State::status=$work/status" -o "APT::Architecture=$1" -o "APT::Architectures=$*")
	apt-get "${apt[@]}" update -qq
}
