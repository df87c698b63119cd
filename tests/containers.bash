# SPDX-License-Identifier: BSD-2-Clause
# Containers made of unshare, chroot and pivot_root. Each shares /usr, and the test's folder as /work.
# shellcheck disable=SC2016,SC2034,SC2154

# Makes the folder "image", with two programs and a library in /app, which the host lacks.
make_image() {
	needs_root
	mkdir -p image/{app,usr,work,old}
	cp -P /lib /lib64 /bin image 2> /dev/null || true
	cp "$W"/{lifecycle,rough,libplugin.so} image/app
}

# contain pivot|chroot|overlay COMMAND...: starts it in new mount and PID namespaces, with its root
# made from the image. Its id here is in $pid once it has made the file "ready".
contain() {
	rm -f ready
	mkdir -p root
	start unshare --mount --pid --fork --kill-child sh -ec '
		if [ "$0" = overlay ]; then
			mount -t overlay -o lowerdir=image:root image root
		else
			mount --bind image root
		fi
		mount --bind /usr root/usr
		mount --bind . root/work
		[ "$0" != chroot ] || exec chroot root env -C /work "$@"
		cd root
		"$(command -v pivot_root)" . old
		exec env -C /work "$@"' "$@"
	await_file ready
	pid=$(child_of "$pid")
}

# What has the library loaded all along, infers twice, and does so again after "go".
SERVICE=(env {LD_PRELOAD,PLUGIN}"=/app/libplugin.so" /app/lifecycle reload 2)

layer_counts() {
	inferences 'map([.pid, .status, (.layers | length)]) | sort'
}
