#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# run.sh FOLDER COMMAND...: runs a command in a guest with FOLDER's kernel and no network.
# QEMU_WRAPPER names a program that is given QEMU's command line, to add hardware to it.
# JOB_FOLDER is writable in the guest, as /run/job. ARM64_CPU replaces a Cortex-A76, which has 16 KB pages.
set -euo pipefail

kernel=$1
shift
job=${JOB_FOLDER:-$(mktemp -d)}
[[ ${JOB_FOLDER-} ]] || trap 'rm -rf "$job"' EXIT
rm -f "$job/status"
{
	echo 'export HOME=/root TMPDIR=/run IN_GUEST=1'
	printf 'cd %q && ' "$PWD"
	printf '%q ' "$@"
} > "$job/script"

if [[ $(< "$kernel/arch") == arm64 ]]; then
	machine=(qemu-system-aarch64 -M virt -cpu "${ARM64_CPU:-cortex-a76}")
	console=ttyAMA0
else
	machine=(qemu-system-x86_64 -cpu Nehalem)
	console=ttyS0
fi

# Emulated, so that it runs alike where KVM is missing or nested. With a thread for each CPU, QEMU
# runs stale breakpoints when the kernel patches itself, and drops overlapping accesses to the NPU.
timeout 900 ${QEMU_WRAPPER:+"$QEMU_WRAPPER"} "${machine[@]}" -accel tcg,thread=single \
	-smp 2 -m 3G -nic none -nodefaults \
	-display none -serial stdio -no-reboot -kernel "$kernel/vmlinuz" -initrd "$kernel/initramfs" \
	-append "console=$console quiet loglevel=1 panic=-1 softlockup_panic=1 mitigations=off" \
	-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
	-virtfs "local,path=$job,mount_tag=job,security_model=none" < /dev/null | sed -u 's/\r$//; /] reboot: Restarting system$/d'
[[ -s $job/status ]] || { echo "$0: the guest ended before its command did" >&2; exit 1; }
exit "$(cat "$job/status")"
