// SPDX-License-Identifier: BSD-2-Clause
#include "record/capture_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static char *folder_of(const char *path)
{
	return xasprintf("%.*s.", (int)(basename(path) - path), path);
}

static int keep_old(const char *path)
{
	struct stat status;
	char *old;
	int err = 0;

	if (lstat(path, &status))
		return 0;
	if (!S_ISREG(status.st_mode))
		return fail(EINVAL, "%s is %s: name another file with -o", path,
			    S_ISLNK(status.st_mode) ? "a symlink, which record does not follow" :
						      "not a regular file");
	old = xasprintf("%s.old", path);
	if (rename(path, old))
		err = fail(errno, "cannot keep %s as %s: %m", path, old);
	free(old);
	return err;
}

/* Asked before the last capture is moved and the command runs. Some filesystems tell no size. */
static bool is_on_full_disk(const char *path)
{
	char *folder = folder_of(path);
	struct statvfs disk;
	bool is_full = statvfs(folder, &disk) == 0 && disk.f_blocks && !disk.f_bfree;

	free(folder);
	return is_full;
}

int capture_file_create(const char *path, const struct identity *owner)
{
	int fd = is_on_full_disk(path) ?
			 fail(ENOSPC, "cannot create %s: %s. Name another file with -o", path,
			      strerror(ENOSPC)) :
			 keep_old(path);

	if (fd)
		return fd;
	fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail(errno, "cannot create %s: %m. Name another file with -o", path);
	/* A memory card's FAT has no owners, and still makes a good place for a capture. */
	if (fchown(fd, owner->uid, owner->gid) || fchmod(fd, 0600))
		say("cannot make %s private to user %u: %m", path, owner->uid);
	return fd;
}

struct spool *capture_file_spool(int fd, const char *path)
{
	char *name = folder_of(path);
	int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	free(name);
	return spool_new(fd, folder);
}
