#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# fresh-debian.sh ROOT [COMMAND]: runs a shell command, by default the README's two, as a new user of
# a minimal Debian 12 in the folder ROOT, in a clone of this checkout's HEAD. ROOT is made on the
# first run. Later runs bring the clone up to date.
set -euo pipefail

home=/home/newcomer

fail() {
	echo "$0: $*" >&2
	exit 1
}

# Those of these files that this machine has go to the same place in the root.
copy_in() {
	for path; do
		[[ ! -e $path ]] || cp -rL --parents "$path" "$root"
	done
}

bootstrap() {
	local mirror

	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
	[[ $mirror ]] || fail "apt knows no mirror of Debian 12 here: add one, and run apt-get update"
	[[ ! -e $root || -z $(ls -A "$root") ]] || fail "$root is not empty, and not a finished root"
	debootstrap --variant=minbase --include=git,make,sudo bookworm "$root" "$mirror" | tail -n 1
	# Packages must start no services, which would share this machine's network.
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
	echo force-unsafe-io > "$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
	printf 'newcomer ALL=(ALL) NOPASSWD: ALL\nDefaults env_file=/etc/environment\n' > "$root/etc/sudoers.d/newcomer"
	chroot "$root" useradd --create-home --shell /bin/bash newcomer
}

# How this machine reaches its registries.
copy_settings() {
	local micromamba

	rm -f "$root/etc/apt/sources.list"
	copy_in /etc/{hosts,resolv.conf,pip.conf,conda} /etc/apt/{sources.list,sources.list.d,keyrings} \
		/usr/local/share/ca-certificates /root/{.config/pip,.pip,.condarc,.mambarc}
	echo "127.0.1.1 $HOSTNAME" >> "$root/etc/hosts"
	apt-config dump Acquire > "$root/etc/apt/apt.conf.d/00machine"
	env | sed -nE '/^((PIP|CONDA|MAMBA|SSL_CERT)_\w+|(https?|no)_proxy)=/Ip' > "$root/etc/environment"
	# The one thing that "make test" needs and Debian lacks.
	if micromamba=$(command -v micromamba); then
		install "$micromamba" "$root/usr/local/bin"
	fi
}

# With a chroot, the kernel would refuse the tests their user namespaces.
enter() {
	mount --bind "$root" "$root"
	mount -t proc proc "$root/proc"
	mount --rbind /sys "$root/sys"
	mount --rbind /dev "$root/dev"
	cd "$root"
	pivot_root . mnt
	umount --lazy mnt
}

[[ ${1-} ]] || fail "usage: ROOT [COMMAND]"
((!EUID)) || fail "run this with sudo"
if [[ -z ${HAS_OWN_MOUNTS-} ]]; then
	HAS_OWN_MOUNTS=1 exec unshare --mount --propagation private "$0" "$@"
fi
root=$(realpath -m "$1")
[[ $root != / ]] || fail "ROOT is a folder of its own"

[[ -d $root$home ]] || bootstrap
copy_settings
rm -rf "$root/srv/inftrace.git"
git clone -q --bare --no-local "$(dirname "$0")/.." "$root/srv/inftrace.git"
enter
chown -R newcomer: /srv/inftrace.git
exec env -i TERM="${TERM-dumb}" /usr/sbin/runuser --login newcomer --command "set -e
	[ -d inftrace ] || git clone -q file:///srv/inftrace.git
	cd inftrace
	git fetch -q origin HEAD
	git reset --hard FETCH_HEAD
	${2-sudo make demo; sudo make test}"
