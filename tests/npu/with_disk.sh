#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
# A QEMU_WRAPPER that gives the guest the image $DISK as /dev/vda. The host need not sync it.
exec "$@" -drive "file=$DISK,if=virtio,format=raw,cache=unsafe"
