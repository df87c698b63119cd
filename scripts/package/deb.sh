#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# deb.sh FOLDER VERSION MACHINE NATIVE STRIP: makes both packages in FOLDER, where "make install"
# has left inftrace/. MACHINE is the target's GNU triplet, and NATIVE a build that runs here.
set -euo pipefail
umask 022

folder=$1 version=$2 machine=$3 native=$4 strip=$5
maintainer="${DEBFULLNAME:-The inftrace authors} <${DEBEMAIL:-nobody@inftrace.invalid}>"

# The libraries' packages have the same names and versions on every architecture of a release.
library_packages() {
	mkdir -p "$folder/debian/native/DEBIAN"
	touch "$folder/debian/control"
	cp "$native" "$folder/debian/native"
	(cd "$folder" && dpkg-shlibdeps -O debian/native/inftrace) | sed -n 's/^shlibs:Depends=//p'
	rm -r "$folder/debian"
}

add_documents() {
	local docs=$folder/$1/usr/share/doc/$1

	mkdir -p "$docs"
	gzip -9n < CHANGELOG.md > "$docs/NEWS.gz"
	gzip -9n > "$docs/changelog.gz" <<- END
		$1 ($version) unstable; urgency=medium

		  * NEWS.gz lists the changes.

		 -- $maintainer  $(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
	END
	{
		echo "The BPF programs and the kernel module are under version 2 of the GNU GPL,"
		echo "which is in /usr/share/common-licenses/GPL-2. The rest is under this licence."
		echo
		cat LICENSE
	} > "$docs/copyright"
}

# pack PACKAGE, with the rest of its control file on stdin.
pack() {
	local tree=$folder/$1

	add_documents "$1"
	mkdir -p "$tree/DEBIAN"
	(cd "$tree" && find usr -type f -exec md5sum {} + | sort -k2) > "$tree/DEBIAN/md5sums"
	cat > "$tree/DEBIAN/control" <<- END
		Package: $1
		Version: $version
		Maintainer: $maintainer
		Installed-Size: $(du -sk --apparent-size "$tree/usr" | cut -f1)
		Priority: optional
		$(cat)
	END
	chmod -R u=rwX,go=rX "$tree"
	dpkg-deb --root-owner-group --build "$tree" "$folder"
	rm -r "$tree"
}

pack_program() {
	local architecture libraries

	architecture=$(dpkg-architecture --host-type "$machine" --query DEB_HOST_ARCH 2> /dev/null)
	libraries=$(library_packages)
	"$strip" --remove-section .comment "$folder"/inftrace/usr/{bin/inftrace,lib/inftrace/*.so}
	gzip -9n "$folder/inftrace/usr/share/man/man1/inftrace.1"
	pack inftrace <<- END
		Architecture: $architecture
		Section: devel
		Depends: $libraries
		Suggests: bash-completion, inftrace-dkms
		Description: tracer that shows where each ML inference's time goes
		 inftrace puts a runtime's layers, OpenCL kernels, NPU jobs and thread states
		 on one timeline for each inference, in a program that is not rebuilt.
	END
}

pack_module() {
	local tree=$folder/inftrace-dkms

	install -Dm644 -t "$tree/usr/src/inftrace-$version" kmod/{Kbuild,ethosu_pmu.c}
	cat > "$tree/usr/src/inftrace-$version/dkms.conf" <<- END
		PACKAGE_NAME=inftrace
		PACKAGE_VERSION=$version
		BUILT_MODULE_NAME[0]=ethosu_pmu
		DEST_MODULE_LOCATION[0]=/updates/dkms
		BUILD_EXCLUSIVE_CONFIG=CONFIG_PERF_EVENTS
		AUTOINSTALL=yes
	END
	install -D /dev/stdin "$tree/DEBIAN/postinst" <<- END
		#!/bin/sh
		set -e
		if [ "\$1" = configure ]; then
		    /usr/lib/dkms/common.postinst inftrace $version "" "" "\$2"
		fi
	END
	install /dev/stdin "$tree/DEBIAN/prerm" <<- END
		#!/bin/sh
		set -e
		if [ "\$1" != failed-upgrade ] && [ -n "\$(dkms status -m inftrace -v $version)" ]; then
		    dkms remove -m inftrace -v $version --all
		fi
	END
	pack inftrace-dkms <<- END
		Architecture: all
		Section: kernel
		Depends: dkms
		Enhances: inftrace
		Description: perf driver for the counters of Arm Ethos-U NPUs
		 The source of the ethosu_pmu module, which DKMS builds for each kernel whose
		 headers are installed. With it, inftrace and perf count an NPU's cycles.
	END
}

pack_program
pack_module
