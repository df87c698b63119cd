#!/usr/bin/env bats
# SPDX-License-Identifier: BSD-2-Clause
# One clone is built, installed and packaged, and is gone before the first test.
# shellcheck disable=SC2016,SC2154
load helpers

# Of the files as they are, since the checkout may be shallow, or another user's, or have changes.
make_origin() {
	git init -q --bare origin.git
	set -- git --git-dir origin.git --work-tree "$TESTS/.." -c user.name=test -c user.email=test@invalid
	"$@" add --all
	"$@" commit -qm "All of it"
}

# With nothing of the make that runs the tests. Without optimising, it takes a third of the time.
make_in_clone() {
	env -i PATH="$PATH" make -s -j2 -C clone CFLAGS=-O0 "$@"
}

setup_file() {
	needs_root
	export MADE=$BATS_FILE_TMPDIR
	cd "$MADE" || return
	make_origin
	git clone -q "file://$MADE/origin.git" clone
	make_in_clone install static PREFIX="$MADE/a prefix"
	(umask 077 && make_in_clone deb)
	make_in_clone install DESTDIR="$MADE/staged"
	cp -a staged uninstalled
	touch uninstalled/usr/local/bin/another
	make_in_clone uninstall DESTDIR="$MADE/uninstalled"
	git -C clone status --porcelain > litter
	mv clone/build/{static,deb} .
	rm -rf clone origin.git
}

traces_armnn() {
	"$INFTRACE" record -q -- "$W/armnn_app" plain 3 > /dev/null
	is "3 ok" "$(statuses)"
	is '[[11,"conv1"]]' "$(inferences 'map([(.layers | length), .layers[1].name]) | unique')"
}

# A root with the static program and these, and with the libraries that these alone need.
make_root() {
	mkdir -p root/{proc,sys,dev,tmp,etc,out}
	chmod 1777 root/{tmp,out}
	cp "$MADE/static/inftrace" "$@" root
	for library in $(ldd "$@" 2> /dev/null | grep -oP '/\S+(?= \()'); do
		cp --parents "$library" root
	done
}

in_root() {
	unshare --mount sh -c 'for folder in proc sys dev; do mount --rbind "/$folder" "root/$folder"; done
		exec chroot root "$@"' sh "$@"
}

@test "installed from a clone that is gone, it traces Arm NN and OpenCL" {
	INFTRACE="$MADE/a prefix/bin/inftrace"
	traces_armnn
	"$INFTRACE" record -q -- "$W/opencl_app" transfers
	is true "$(report '.transfers | length > 0 and all(.sum_ns > 0)')"
	grep -qF "$MADE/a prefix/lib/inftrace/libinftrace" "$MADE/a prefix/share/man/man1/inftrace.1"
	is "" "$(cat "$MADE/litter")"
}

@test "install stays under DESTDIR, and uninstall takes away all of it and nothing else" {
	is "bin/inftrace lib/inftrace/libinftrace-agent.so share/bash-completion/completions/inftrace share/man/man1/inftrace.1" \
		"$(find "$MADE/staged/usr/local" -type f ! -path '*/doc/*' -printf '%P\n' | sort | xargs)"
	diff -r "$TESTS/../docs" "$MADE/staged/usr/local/share/doc/inftrace/docs"
	run -1 grep -rlF "$MADE/staged" "$MADE/staged"
	is usr/local/bin/another "$(find "$MADE/uninstalled" \( -type f -o -name 'inftrace*' \) -printf '%P\n')"
}

@test "unpacked from the package, it traces Arm NN, and the package names what it needs" {
	local package=("$MADE"/deb/inftrace_*.deb) depends

	dpkg-deb -R "${package[0]}" unpacked
	INFTRACE=$PWD/unpacked/usr/bin/inftrace
	traces_armnn
	is "$(inftrace --version) $(dpkg --print-architecture)" \
		"$(dpkg-deb -W --showformat '${Package} ${Version} ${Architecture}' "${package[0]}")"
	(cd unpacked && md5sum --quiet -c DEBIAN/md5sums)
	is "" "$(dpkg-deb -c "${package[0]}" | grep -vE '^(.rwxr-xr-x|-rw-r--r--) root/root')"
	depends=" $(dpkg-deb -f "${package[0]}" Depends)"
	for library in $(objdump -p "$INFTRACE" | awk '$1 == "NEEDED" { print $2 }'); do
		has " $(dpkg -S "*/$(uname -m)-linux-gnu/$library" | sed 's/:.*//; q') (" "$depends"
	done
}

@test "the DKMS package's source builds the module that its dkms.conf names" {
	local BUILT_MODULE_NAME PACKAGE_NAME PACKAGE_VERSION

	dpkg-deb -x "$MADE"/deb/inftrace-dkms_*_all.deb .
	# shellcheck disable=SC1090
	. usr/src/*/dkms.conf
	env -i PATH="$PATH" make -s -C "$BUILD/vm/6.12/build" CONFIG_DEBUG_INFO_BTF_MODULES= \
		M="$PWD/usr/src/$PACKAGE_NAME-$PACKAGE_VERSION" modules
	has arm,ethos-u65 "$(modinfo -F alias usr/src/*/"${BUILT_MODULE_NAME[0]}.ko")"
}

@test "the static program traces in a root with no library at all" {
	make_root "$W/tiny-static"
	in_root /inftrace record -q -o /out/it --no-agent --inference net_run -- /tiny-static
	is "" "$(find root -name '*.so*')"
	is "[3]" "$(in_root /inftrace report --json /out/it | jq -c '.inferences | map(.count)')"
}

@test "the static program brings its agent to a root that has only the target's libraries" {
	make_root "$W/lifecycle" "$W/libplugin.so"
	# Without these two, which hold nothing since glibc 2.34, the loader would refuse the agent.
	cp --parents /lib/"$(uname -m)"-linux-gnu/lib{dl.so.2,pthread.so.0} root
	run -0 in_root /inftrace record -q -o /out/it --inference plugin_infer --env PLUGIN=/libplugin.so \
		-- /lifecycle dlopen 2
	[[ $output != *LD_PRELOAD* ]]
	cp root/out/it inftrace.data
	is "2 ok" "$(statuses)"
	cmp root/tmp/inftrace-0/agent-*.so "$MADE/static/libinftrace-agent.so"
}

@test "the static program looks users up in the files, and loads none of the machine's modules" {
	make_root /bin/busybox "$W/libbroken.so"
	cp "$W/libbroken.so" root/lib/libnss_broken.so.2
	# A static program would look for the loader there, to load the module.
	cp root/lib64/ld-* root/lib
	printf '%s: broken files\n' passwd group > root/etc/nsswitch.conf
	echo 'pi:x:1234:1234::/home/pi:/bin/sh' > root/etc/passwd
	printf '%s\n' pi:x:1234: video:x:44:pi > root/etc/group
	set -- -q -o /out/it --no-agent -- /busybox grep -E '^(Uid|Groups)' /proc/self/status
	is "Uid: 1234 1234 1234 1234 Groups: 44 1234" "$(in_root /inftrace record --user pi "$@" | xargs)"
	is "Uid: 1234 1234 1234 1234 Groups: 44 1234" \
		"$(SUDO_UID=1234 SUDO_GID=1234 in_root /inftrace record "$@" | xargs)"
}

@test "on glibc 2.17, the static program traces, and its agent and doctor's OpenCL probe load" {
	make_root
	cp -a "$BUILD"/runtimes/old-glibc/*/sysroot/lib64 "$W/tiny-old" root
	run -0 in_root /inftrace record -o /out/it --env LD_DEBUG=files --inference net_run -- /tiny-old
	has "calling init: /tmp/inftrace-0/agent-" "$output"
	cp root/out/it inftrace.data
	is "3 ok" "$(statuses)"
	install -D root/tiny-old root/bin/sh
	has "no OpenCL library can be loaded" "$(in_root /inftrace doctor)"
}
