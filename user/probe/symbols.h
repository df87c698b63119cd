/* SPDX-License-Identifier: BSD-2-Clause */
/* The functions that a file's symbol tables name. */
#ifndef INFTRACE_SYMBOLS_H
#define INFTRACE_SYMBOLS_H

#include "probe/elf_file.h"

struct symbol {
	const char *name;
	u64 address;
	bool is_import; /* it has only a name, and may be no function */
	bool is_exported;
	bool is_resolver;	 /* an IFUNC: it returns the function to run */
	bool has_own_convention; /* such as for SVE, whose registers a stub does not keep */
	bool is_from_debug_file;
};

/* @symbol lasts only for the call. */
typedef void symbol_visitor(const struct symbol *symbol, void *context);

/* A function may be visited more than once. Exported names come first. */
void symbols_visit(const struct elf_file *file, symbol_visitor *visit, void *context);
/* Each version of the function exported as @name, as an array. It does not read the others. */
struct symbol *symbols_exported_as(const struct elf_file *file, const char *name);

#endif
