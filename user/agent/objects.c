// SPDX-License-Identifier: BSD-2-Clause
#include "agent/objects.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "agent/agent.h"

#define MAX_CALLERS 32

#pragma weak dlvsym
OLDEST(dlvsym);
OLDEST(dladdr);
OLDEST(dlopen);
OLDEST(dlclose);
OLDEST(dlerror);

struct callers {
	void *function;
	const char *paths[MAX_CALLERS];
	int count;
};

/* RTLD_NEXT and RTLD_DEFAULT depend on the return address, so this must end in a tail call. */
void *real_dlsym(void *library, const char *name)
{
	static void *(*real)(void *, const char *);

	if (!real)
		real = dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
	return real(library, name);
}

static void (*steady_work)(void);

static __attribute__((used)) void (*do_steady_work(void))(void)
{
	void (*work)(void) = steady_work;

	steady_work = NULL;
	if (work)
		work();
	return work;
}

/* No call takes the loader's lock for its caller, but dlsym() has it while a resolver runs. */
EXPORTED void inftrace_steady(void) __attribute__((ifunc("do_steady_work")));

void objects_keep_steady(void (*work)(void))
{
	steady_work = work;
	real_dlsym(RTLD_DEFAULT, "inftrace_steady");
}

bool segments_hold(const ElfW(Phdr) * segments, size_t count, uintptr_t address, uint32_t flags)
{
	for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
			return (segment->p_flags & flags) == flags;
	}
	return false;
}

static bool holds(const struct dl_phdr_info *object, uintptr_t address)
{
	return segments_hold(object->dlpi_phdr, object->dlpi_phnum, address - object->dlpi_addr, 0);
}

static int find_variable(struct dl_phdr_info *object, size_t size, void *function)
{
	for (int i = 0; i < object->dlpi_phnum && holds(object, (uintptr_t)function); i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
		    segment->p_filesz <= MAX_LOADER_SEGMENT &&
		    memmem((void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz,
			   LAYERS_VARIABLE, sizeof(LAYERS_VARIABLE)))
			return 1;
	}
	return 0;
}

bool object_takes_layers(void *function)
{
	return dl_iterate_phdr(find_variable, function);
}

static bool names_an_enqueue(const struct dl_phdr_info *object, const ElfW(Dyn) * entry)
{
	uintptr_t strings = 0, size = 0;

	for (; entry->d_tag; entry++) {
		if (entry->d_tag == DT_STRTAB)
			strings = entry->d_un.d_ptr;
		else if (entry->d_tag == DT_STRSZ)
			size = entry->d_un.d_val;
	}
	return strings && holds(object, strings) &&
	       memmem((void *)strings, size, "clEnqueue", strlen("clEnqueue"));
}

static int find_callers(struct dl_phdr_info *object, size_t size, void *context)
{
	struct callers *callers = context;

	for (int i = 0; i < object->dlpi_phnum && callers->count < MAX_CALLERS; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_DYNAMIC && !holds(object, (uintptr_t)callers->function) &&
		    names_an_enqueue(object, (void *)(object->dlpi_addr + segment->p_vaddr)))
			callers->paths[callers->count++] = object->dlpi_name;
	}
	return 0;
}

/* In the object at @path and in those that it needs. For the program that is the global scope. */
static void *find_from(const char *path, const char *name)
{
	void *object = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
	void *found = object ? real_dlsym(object, name) : NULL;

	if (object)
		dlclose(object);
	return found;
}

/* Which scope comes first depends on how the object was opened, and nothing tells that. */
struct binding object_would_bind(const char *path, const char *name, bool stands_for_it)
{
	void *global = stands_for_it ? real_dlsym(RTLD_NEXT, name) : find_from("", name);
	void *own = *path ? find_from(path, name) : global;

	/* The loader would keep it for as long as the object. */
	if (global && !own)
		object_pin(global);
	dlerror();
	return (struct binding){ global ?: own, global && global != own ? own : NULL };
}

bool object_is_linked_to(void *function, const char *name)
{
	struct callers callers = { function };
	bool found = false;

	dl_iterate_phdr(find_callers, &callers);
	for (int i = 0; i < callers.count && !found; i++)
		found = find_from(callers.paths[i], name) == function;
	return found;
}

void object_pin(void *function)
{
	Dl_info file;

	if (dladdr(function, &file))
		dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
