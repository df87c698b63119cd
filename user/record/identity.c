// SPDX-License-Identifier: BSD-2-Clause
#include "record/identity.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/lobby_layout.h"
#include "record/environment.h"
#include "util/containers.h"

/* The nearest sudo among our ancestors. With a pseudo-terminal it is two processes. */
struct sudo {
	u32 pid; /* 0 if there is none */
	u32 child;
	u32 parent;
};

/* The numbers on one line of /proc/PID/status, as an array. */
static u32 *read_status(u32 pid, const char *line_start)
{
	char *text = read_file(NULL, "/proc/%u/status", pid);
	char *at = text ? strstr(text, line_start) : NULL, *end;
	u32 *numbers = NULL;

	for (at = at ? at + strlen(line_start) : NULL; at; at = end) {
		u32 number = strtoul(at, &end, 0);

		if (end == at)
			break;
		arrput(numbers, number);
	}
	free(text);
	return numbers;
}

static u32 read_status_number(u32 pid, const char *line_start, u32 otherwise)
{
	u32 *numbers = read_status(pid, line_start), first = numbers ? numbers[0] : otherwise;

	arrfree(numbers);
	return first;
}

u32 identity_uid_of(u32 tid)
{
	u32 *ids = read_status(tid, "\nUid:"), effective = arrlen(ids) > 1 ? ids[1] : NO_UID;

	arrfree(ids);
	return effective;
}

u32 identity_process_of(u32 tid)
{
	return read_status_number(tid, "\nTgid:", 0);
}

u32 identity_sandbox(u32 tid)
{
	char *text = read_file(NULL, "/proc/%u/status", tid);
	u32 depth = sandbox_depth(text ?: "");

	free(text);
	return depth;
}

static bool is_sudo(u32 pid)
{
	char *name = read_file(NULL, "/proc/%u/comm", pid);
	bool found = name && strcmp(name, "sudo\n") == 0;

	free(name);
	return found;
}

static struct sudo find_sudo(void)
{
	struct sudo sudo = { .pid = getppid(), .child = getpid() };

	while (sudo.pid && !is_sudo(sudo.pid)) {
		sudo.child = sudo.pid;
		sudo.pid = read_status_number(sudo.pid, "\nPPid:", 0);
	}
	for (sudo.parent = sudo.pid; is_sudo(sudo.parent);)
		sudo.parent = read_status_number(sudo.parent, "\nPPid:", 0);
	return sudo;
}

static bool sudo_sets(const char *variable)
{
	static const char *const prefixes[] = { "PATH=",  "HOME=", "USER=", "LOGNAME=", "USERNAME=",
						"SHELL=", "MAIL=", "TERM=", "SUDO_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (starts_with(variable, prefixes[i]))
			return true;
	}
	return false;
}

/* What sudo was given, with whatever was set on its command line or after it. */
static char **environment_before_sudo(const struct sudo *sudo)
{
	char **environment = environment_read(sudo->pid, "environ");
	char **arguments = environment_read(sudo->pid, "cmdline");
	char **handed_on = environment_read(sudo->child, "environ");

	for (char **variable = environ; *variable; variable++) {
		if (!sudo_sets(*variable) || strings_contain(arguments, *variable) ||
		    !strings_contain(handed_on, *variable))
			environment_set(&environment, "%s", *variable);
	}
	strings_free(arguments);
	strings_free(handed_on);
	return environment;
}

static void copy_own_environment(struct identity *identity)
{
	for (char **variable = environ; *variable; variable++)
		arrput(identity->environment, xstrdup(*variable));
}

static void read_groups(struct identity *identity, const struct passwd *account)
{
	int count = 0;

	if (!account)
		return;
	getgrouplist(account->pw_name, account->pw_gid, NULL, &count);
	getgrouplist(account->pw_name, account->pw_gid, arraddnptr(identity->groups, count),
		     &count);
}

static void make_login_environment(struct identity *identity, const struct passwd *account)
{
	copy_own_environment(identity);
	if (!account)
		return;
	environment_set(&identity->environment, "HOME=%s", account->pw_dir);
	environment_set(&identity->environment, "USER=%s", account->pw_name);
	environment_set(&identity->environment, "LOGNAME=%s", account->pw_name);
}

static bool parse_id(const char *text, u32 *id)
{
	unsigned long number;
	char *end;

	if (!text)
		return false;
	number = strtoul(text, &end, 10);
	*id = number;
	return end > text && !*end && number < UINT_MAX;
}

void identity_of_caller(struct identity *identity)
{
	struct sudo sudo;

	*identity = (struct identity){};
	if (geteuid() || !parse_id(getenv("SUDO_UID"), &identity->uid) ||
	    !parse_id(getenv("SUDO_GID"), &identity->gid)) {
		*identity = (struct identity){ getuid(), getgid(), .is_current = true };
		copy_own_environment(identity);
		return;
	}
	sudo = find_sudo();
	/* The caller's shell can have groups that the database lacks, and the other way round. */
	if (read_status_number(sudo.parent, "\nUid:", UINT_MAX) == identity->uid)
		identity->shell = sudo.parent;
	if (identity->shell)
		identity->groups = read_status(sudo.parent, "\nGroups:");
	else
		read_groups(identity, getpwuid(identity->uid));
	if (sudo.pid)
		identity->environment = environment_before_sudo(&sudo);
	else
		make_login_environment(identity, getpwuid(identity->uid));
}

int identity_of_user(struct identity *identity, const char *user)
{
	const struct passwd *account = getpwnam(user);
	u32 uid;

	if (!account && parse_id(user, &uid))
		account = getpwuid(uid);
	if (!account)
		return fail(ENOENT, "--user %s: there is no such user", user);
	*identity = (struct identity){ account->pw_uid, account->pw_gid };
	make_login_environment(identity, account);
	read_groups(identity, account);
	return 0;
}

void identity_release(struct identity *identity)
{
	arrfree(identity->groups);
	strings_free(identity->environment);
	*identity = (struct identity){};
}

static void copy_limits(u32 pid)
{
	struct rlimit limit;

	umask(read_status_number(pid, "\nUmask:", umask(0)));
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		if (prlimit((pid_t)pid, resource, NULL, &limit) == 0)
			setrlimit(resource, &limit);
	}
}

int identity_assume(struct identity *identity)
{
	if (identity->shell)
		copy_limits(identity->shell);
	if (!identity->is_current && (setgroups(arrlenu(identity->groups), identity->groups) ||
				      setresgid(identity->gid, identity->gid, identity->gid) ||
				      setresuid(identity->uid, identity->uid, identity->uid)))
		return fail(errno, "cannot become user %u: %m", identity->uid);
	arrput(identity->environment, NULL);
	environ = identity->environment;
	return 0;
}
