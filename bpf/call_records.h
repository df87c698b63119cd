/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What calls.bpf.c and the recorder share. */
#ifndef INFTRACE_CALL_RECORDS_H
#define INFTRACE_CALL_RECORDS_H

#include <linux/types.h>

#include "../user/capture/device_kind.h"

#define PEEK_WORDS 32
#define DEVICE_NAME_SIZE 32
/* Every system call that is of interest has a lower number. */
#define SYSCALL_LIMIT 512

enum call_step {
	CALL_ENTERS_DEVICE,
	CALL_LEAVES_KERNEL, /* a system call ends, in which the thread has had another step */
	CALL_ENTERS_FUNCTION,
	CALL_LEAVES_FUNCTION,
};

struct call_event {
	__u64 time;
	__u64 value; /* a request, a result, or at a function the stack pointer */
	__u32 pid;
	__u32 tid;
	__u16 step;
	__u16 kind;  /* enum device_kind */
	__u32 index; /* of the device or the function */
};

/* A character device has a number, and an anonymous descriptor a name. The rest is zero. */
struct device_key {
	__u32 number;
	char name[DEVICE_NAME_SIZE];
};

/* Words of struct pt_regs, and what each system call is. */
struct syscall_abi {
	__u8 arguments[4];
	__u8 stack_pointer;
	/* 32-bit code numbers its calls in another way. */
	__u8 mode;
	__u8 mode_mask;
	__u8 native_mode;
	__u8 kinds[SYSCALL_LIMIT]; /* enum device_kind, or 0 */
};

/* The way from a task to what its descriptor stands for, in bytes from the start of each struct. */
struct file_offsets {
	__u64 task_files;
	__u64 files_table;
	__u64 file_inode;
	__u64 inode_number;
	__u64 file_dentry;
	__u64 dentry_name;
	__u64 anonymous_inode; /* an address: all anonymous descriptors share it */
};

/* How struct fdtable has begun since Linux 2.6. */
struct descriptor_table {
	__u32 count;
	__u64 files;
};

#endif
