/* SPDX-License-Identifier: BSD-2-Clause */
/* A jmp_buf is scrambled, so the new stack pointer can be seen only once it is in place. */
#ifndef INFTRACE_LONGJMP_H
#define INFTRACE_LONGJMP_H

#include "probe/body.h"

/* The jump that ends a longjmp(), in @body or in what that calls. False if there is none. */
bool longjmp_find_end(struct elf_file *file, const struct body *body, struct instruction *out);

#endif
