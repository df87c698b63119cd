/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the agent needs to know of the libraries that are loaded. Each is named by a function in it.
 */
#ifndef INFTRACE_OBJECTS_H
#define INFTRACE_OBJECTS_H

#include <link.h>
#include <stdbool.h>

/* The C library's own. */
void *real_dlsym(void *library, const char *name);

/* True if @address, which is the file's own, is loaded with all of the PF_ @flags. */
bool segments_hold(const ElfW(Phdr) * segments, size_t count, uintptr_t address, uint32_t flags);

/* The function that the loader would give. It could be @rival instead, unless that is NULL. */
struct binding {
	void *function;
	void *rival;
};

/* For the object at @path. @stands_for_it says that the program's PLT entry is @name's address. */
struct binding object_would_bind(const char *path, const char *name, bool stands_for_it);

bool object_takes_layers(void *function);
/* True if another object calls its OpenCL functions directly, past any wrapper of ours. */
bool object_is_linked_to(void *function, const char *name);
/* Keeps it loaded for good, so that a table of its functions stays good. */
void object_pin(void *function);
/* Runs @work while no other thread loads or unloads anything. For one caller at a time. */
void objects_keep_steady(void (*work)(void));

#endif
