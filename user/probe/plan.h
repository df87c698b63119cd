/* SPDX-License-Identifier: BSD-2-Clause */
/* Applies the rules to files, each file once, and says which sites a process needs. */
#ifndef INFTRACE_PLAN_H
#define INFTRACE_PLAN_H

#include "probe/outcome.h"
#include "probe/sites.h"

struct plan;

struct file_version {
	u64 device;
	u64 inode;
	u64 size;
	struct timespec modified;
};

/* One version of one file. It lasts as long as the plan. */
struct binary {
	char *path;
	char *build_id;	       /* in hexadecimal; NULL if it has none */
	u64 identity;	       /* by which the agent knows it; 0 if it has nothing for stubs */
	char **exported_names; /* an array: those of the functions that may get stubs */
	struct file_version version;
	int fd; /* -1 while it has no users */
	u32 users;
	bool is_elf;
	bool is_stripped;
	bool has_destructors; /* which get stubs, and no sites */
	bool calls_agent;     /* as it is loaded, before its constructors */
	bool takes_agents_hook;
	bool takes_layers; /* an OpenCL loader that will load the agent */
	struct site_set main;
	struct site_set opencl;
	struct site_set supporting;
	struct {
		char *key;
		struct site_set *value; /* NULL if it does not define the function */
	} * tail_callees;
	struct {
		const struct function *key;
		enum finder value;
	} * finders;
	char ***tables;	     /* an array beside rules->tables: those that it has... */
	char ***used_tables; /* ...and the same with those that it borrows */
};

/* Entry @index of @table, as the code in @binary numbers it. NULL if that is not known. */
const char *binary_name_in_table(const struct binary *binary, const struct name_table *table,
				 u64 index);

struct plan *plan_new(const struct rules *rules);
void plan_free(struct plan *plan);

/* Opens @path, which is shown as @name, and adds a user. NULL and errno if that fails. */
struct binary *plan_get(struct plan *plan, const char *path, const char *name);
void plan_put(struct binary *binary);
/* False if the file has been overwritten. */
bool plan_is_current(const struct binary *binary);

/* Lets the files of one process use each other's tables of names. plan_sets() does so too. */
void plan_share_tables(struct binary *const *binaries);
/* The sets to attach to a process that has @binaries, as an array to free. */
struct site_set **plan_sets(struct binary *const *binaries);

/* The files that a process may yet load, as far as the rules name them, for strings_free(). */
char **plan_likely_files(const struct plan *plan, const char *runtime);

/*
 * A sentence for each of the user's patterns and descriptions that has led to no probe, for
 * strings_free(). With
 * @certain_only, it leaves out those that a file not yet seen could still satisfy.
 */
char **plan_misses(const struct plan *plan, bool certain_only);
/*
 * The sections that found nothing, of the runtimes that are there or are the user's. An array to
 * free.
 */
struct unfound *plan_unfound(const struct plan *plan);

#endif
