#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# unpack.sh FOLDER PACKAGE...: unpacks Debian's arm64 packages, and all that they need, into FOLDER.
set -euo pipefail

# shellcheck source=tests/vm/apt.bash
source "$(dirname "$(realpath "$0")")/../vm/apt.bash"
mkdir -p "$1/usr/lib"
root=$(realpath "$1")
ln -sfT usr/lib "$root/lib"

private_apt arm64
apt-get "${apt[@]}" install -qq -y --download-only --no-install-recommends "${@:2}" > /dev/null
for package in cache/archives/*.deb; do
	dpkg-deb --fsys-tarfile "$package" |
		tar -x --keep-directory-symlink --exclude ./usr/share/doc --exclude ./usr/share/man -C "$root"
done
# Or the linker would follow them out of the folder.
find "$root/usr/lib" -type l -lname '/*' -printf '%l %p\n' | while read -r target link; do
	ln -sfrT "$root$target" "$link"
done
