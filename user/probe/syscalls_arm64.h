/* SPDX-License-Identifier: BSD-2-Clause */
/* In struct pt_regs: x0 to x3; sp; and pstate, which has PSR_MODE32_BIT in 32-bit code. */
#define SYSCALL_ABI                                                                              \
	{                                                                                        \
		.arguments = { 0, 1, 2, 3 }, .stack_pointer = 31, .mode = 33, .mode_mask = 0x10, \
	}
