// SPDX-License-Identifier: BSD-2-Clause
#include "probe/device_nodes.h"

#include "probe/own_ids.h"
#include "util/containers.h"

#define ANONYMOUS "anon_inode:"

/* A driver's nodes, and the anonymous descriptors that it hands out. */
static const struct {
	const char *nodes;
	const char *anonymous[3];
} accelerators[] = {
	{ "/dev/accel/accel[0-9]*", { "sync_file" } },
	{ "/dev/dri/card[0-9]*", { "sync_file" } },
	{ "/dev/dri/renderD[0-9]*", { "sync_file" } },
	{ "/dev/ethosu[0-9]*", { "ethosu-buffer", "ethosu-network", "ethosu-inference" } },
	{ "/dev/mali", { "sync_file" } },
	{ "/dev/mali[0-9]*", { "sync_file" } },
	{ "/dev/rknpu", { "sync_file" } },
};

static void add(struct device_node **nodes, struct device_node node)
{
	array_for_each(other, *nodes) {
		if (memcmp(&other->key, &node.key, sizeof(node.key)) == 0) {
			free(node.path);
			return;
		}
	}
	arrput(*nodes, node);
}

static void add_anonymous(struct device_node **nodes, const char *name)
{
	struct device_node node = { .path = concat(ANONYMOUS, name, NULL) };

	memcpy(node.key.name, name, strlen(name));
	add(nodes, node);
}

/* A negative errno. */
static int add_node(struct device_node **nodes, const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -errno;
	if (!S_ISCHR(status.st_mode))
		return -ENODEV;
	add(nodes, (struct device_node){ { kernel_device_number(status.st_rdev) }, xstrdup(path) });
	return 0;
}

static int add_named(struct device_node **nodes, const char *path)
{
	int err;

	if (starts_with(path, ANONYMOUS)) {
		const char *name = path + strlen(ANONYMOUS);

		if (!*name || strlen(name) >= DEVICE_NAME_SIZE)
			return fail(EINVAL, "--device %s: the name must have 1 to %d bytes", path,
				    DEVICE_NAME_SIZE - 1);
		add_anonymous(nodes, name);
		return 0;
	}
	err = add_node(nodes, path);
	if (!err)
		return 0;
	return fail(-err,
		    "--device %s: %s. Give a node or an " ANONYMOUS
		    "NAME, as 'ls -l /proc/PID/fd' shows it",
		    path, err == -ENODEV ? "not a character device" : strerror(-err));
}

int device_nodes_find(struct device_node **nodes, char *const *paths)
{
	array_for_each(path, paths) {
		int err = add_named(nodes, *path);

		if (err)
			return err;
	}
	for (size_t i = 0; i < ARRAY_SIZE(accelerators); i++) {
		char **found = list_files("%s", accelerators[i].nodes);
		const char *const *names = accelerators[i].anonymous;
		bool is_here = false;

		array_for_each(path, found)
			is_here |= add_node(nodes, *path) == 0;
		for (size_t n = 0; is_here && n < ARRAY_SIZE(accelerators->anonymous) && names[n];
		     n++)
			add_anonymous(nodes, names[n]);
		strings_free(found);
	}
	return 0;
}

void device_nodes_free(struct device_node *nodes)
{
	array_for_each(node, nodes)
		free(node->path);
	arrfree(nodes);
}
