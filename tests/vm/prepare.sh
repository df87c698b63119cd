#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# prepare.sh PACKAGE FOLDER: unpacks the kernel of a Debian metapackage, amd64 or arm64, into FOLDER:
# vmlinuz, an initramfs, its GPU scheduler in modules/, what a disk needs in disk/, and build/ to
# compile other modules against.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/vm/apt.bash
source "$here/apt.bash"
arch=$(grep -oE 'a(md|rm)64' <<< "$1")
mkdir -p "$2"
folder=$(realpath "$2")
private_apt amd64 "$arch"

# needed_by PACKAGE PATTERN
needed_by() {
	apt-cache "${apt[@]}" depends "$1:$arch" | grep -oP "Depends: <?\K$2[^:>]*"
}

# unpack FOLDER PACKAGE...
unpack() {
	apt-get "${apt[@]}" download -qq "${@:2}"
	for package in ./*.deb; do
		dpkg-deb -x "$package" "$1"
		rm "$package"
	done
}

# copy_modules FOLDER MODULE...: with those they need, named in the order in which they load.
copy_modules() {
	mkdir -p "$1"
	modprobe -d package -S "$release" --show-depends -a "${@:2}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | nl -n rz |
		while read -r order module; do
			xz -dcf "$module" > "$1/$order.ko"
		done
}

image=$(needed_by "$1" linux-image)
release=${image#linux-image-}
unpack package "$image:$arch" "busybox-static:$arch"
depmod -b package "$release"

rm -rf "$folder"/{headers,build,modules,disk}
mapfile -t shared < <(needed_by "linux-headers-$release" 'linux-(headers|kbuild)')
unpack "$folder/headers" "linux-headers-$release:$arch" "${shared[@]}"
ln -s "headers/usr/src/linux-headers-$release" "$folder/build"
sed -i "s|/usr/src|$folder/headers&|" "$folder/build/Makefile"
copy_modules "$folder/modules" gpu-sched
copy_modules "$folder/disk" virtio_blk crc32c_generic ext4

mkdir -p initramfs/{bin,host,changes,root}
cp package/bin/busybox initramfs/bin
cp "$here/init" initramfs
copy_modules initramfs/modules virtio_pci 9pnet_virtio 9p overlay
(cd initramfs && find . | cpio -o -H newc --quiet) > "$folder/initramfs"
echo "$arch" > "$folder/arch"
cp package/boot/vmlinuz-* "$folder/vmlinuz"
