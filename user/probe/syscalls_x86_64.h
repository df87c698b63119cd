/* SPDX-License-Identifier: BSD-2-Clause */
/* In struct pt_regs: di, si, dx and r10; sp; and cs, which is 0x33 in 64-bit code and else 0x23. */
#define SYSCALL_ABI                                                                  \
	{                                                                            \
		.arguments = { 14, 13, 12, 7 }, .stack_pointer = 19, .mode = 17,     \
		.mode_mask = 0x10, .native_mode = 0x10,                              \
		.kinds = { [SYS_poll] = DEVICE_POLL, [SYS_select] = DEVICE_SELECT }, \
	}
