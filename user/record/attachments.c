// SPDX-License-Identifier: BSD-2-Clause
#include "record/attachments.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "util/containers.h"

struct attachment {
	struct site_set *set;
	u64 time;
	int *links;
	int *layer_links; /* if those are switched */
	bool is_live;
	int watch;
};

struct attachments {
	struct uprobes *uprobes;
	int inotify;
	bool switches_layers;
	bool layers_are_off;
	struct {
		u32 key;
		struct attachment *value;
	} * processes;
};

struct attachments *attachments_new(struct uprobes *uprobes, bool switches_layers)
{
	struct attachments *attachments;
	int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (inotify < 0) {
		say("cannot watch the probed files: %m. See sysctl fs.inotify.max_user_instances");
		return NULL;
	}
	attachments = xcalloc(1, sizeof(*attachments));
	attachments->uprobes = uprobes;
	attachments->inotify = inotify;
	attachments->switches_layers = switches_layers;
	return attachments;
}

static int switch_layers(struct attachments *attachments, struct attachment *attachment, u32 pid,
			 bool on)
{
	if (on)
		return uprobes_attach(attachments->uprobes, attachment->set, SITES_OF_LAYERS, pid,
				      &attachment->layer_links);
	uprobes_detach(attachments->uprobes, attachment->layer_links);
	attachment->layer_links = NULL;
	return 0;
}

static void detach(struct attachments *attachments, struct attachment *attachment)
{
	uprobes_detach(attachments->uprobes, attachment->links);
	attachment->links = NULL;
	attachment->is_live = false;
	switch_layers(attachments, attachment, 0, false);
}

void attachments_free(struct attachments *attachments)
{
	if (!attachments)
		return;
	while (hmlen(attachments->processes))
		attachments_drop_process(attachments, attachments->processes->key);
	hmfree(attachments->processes);
	close(attachments->inotify);
	free(attachments);
}

u64 attachments_time(struct attachments *attachments, const struct site_set *set, u32 pid)
{
	struct attachment *all = hmget(attachments->processes, pid);

	array_for_each(attachment, all) {
		if (attachment->set == set)
			return attachment->time;
	}
	return 0;
}

int attachments_add(struct attachments *attachments, struct site_set *set, u32 pid)
{
	struct attachment attachment = { set }, *all = hmget(attachments->processes, pid);
	char *path = xasprintf("/proc/self/fd/%d", set->binary->fd);
	int err;

	attachment.watch = inotify_add_watch(attachments->inotify, path, IN_MODIFY);
	free(path);
	if (attachment.watch < 0)
		err = -errno;
	else if (!plan_is_current(set->binary))
		err = -ESTALE;
	else
		err = uprobes_attach(attachments->uprobes, set,
				     attachments->switches_layers ? SITES_ALWAYS_ON : ALL_SITES,
				     pid, &attachment.links);
	if (!err && attachments->switches_layers)
		err = switch_layers(attachments, &attachment, pid, !attachments->layers_are_off);
	attachment.is_live = true;
	if (err)
		detach(attachments, &attachment);
	attachment.time = now_ns();
	arrput(all, attachment);
	hmput(attachments->processes, pid, all);
	return err;
}

void attachments_drop(struct attachments *attachments, const struct site_set *set, u32 pid)
{
	struct attachment *all = hmget(attachments->processes, pid);

	for (ptrdiff_t i = arrlen(all) - 1; i >= 0; i--) {
		if (all[i].set != set)
			continue;
		detach(attachments, &all[i]);
		arrdelswap(all, i);
	}
}

void attachments_drop_process(struct attachments *attachments, u32 pid)
{
	struct attachment *all = hmget(attachments->processes, pid);

	array_for_each(attachment, all)
		detach(attachments, attachment);
	arrfree(all);
	(void)hmdel(attachments->processes, pid);
}

int attachments_switch_layers(struct attachments *attachments, bool on)
{
	if (on)
		attachments_settle(attachments);
	attachments->layers_are_off = !on;
	map_for_each(process, attachments->processes) {
		array_for_each(attachment, process->value) {
			int err = attachment->is_live ?
					  switch_layers(attachments, attachment, process->key, on) :
					  0;

			if (err && err != -ESRCH)
				return err;
		}
	}
	return 0;
}

void attachments_settle(struct attachments *attachments)
{
	uprobes_settle(attachments->uprobes);
}

int attachments_fd(const struct attachments *attachments)
{
	return attachments->inotify;
}

void attachments_drop_overwritten(struct attachments *attachments)
{
	struct inotify_event event;

	while (read(attachments->inotify, &event, sizeof(event)) == sizeof(event)) {
		map_for_each(process, attachments->processes) {
			array_for_each(attachment, process->value) {
				if (attachment->watch == event.wd && event.mask & IN_MODIFY)
					detach(attachments, attachment);
			}
		}
	}
}
