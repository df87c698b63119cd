// SPDX-License-Identifier: BSD-2-Clause
/*
 * rpm_resume() and rpm_suspend() return 1 if there was nothing to do, and 0 if they did it. But
 * they also return 0 when they have only queued the work, and an autosuspend when it has only set
 * its timer. So an autosuspend counts once a later call finds the device suspended.
 */
#include "record/runtime_pm.h"

#include "util/containers.h"

#define RPM_ASYNC 0x01
#define RPM_AUTO 0x08
#define MAX_OPEN_CALLS 1024
#define MAX_DEVICES 4096

struct pm_call {
	struct pm_event entry;
	char *device;
};

struct pm_device {
	char *key;
	struct incident suspend; /* the latest, without its name; it has no kind if there is none */
	bool is_in_doubt;
};

void runtime_pm_clear(struct runtime_pm *pm)
{
	array_for_each(call, pm->calls)
		free(call->device);
	arrfree(pm->calls);
	shfree(pm->devices);
}

static struct pm_device *find_device(struct runtime_pm *pm, const char *name)
{
	if (!pm->devices)
		sh_new_strdup(pm->devices);
	if (shgeti(pm->devices, name) < 0)
		shputs(pm->devices, ((struct pm_device){ (char *)name }));
	return shgetp(pm->devices, name);
}

static void report(struct runtime_pm *pm, const struct pm_device *device, struct incident change)
{
	change.name = xstrdup(device->key);
	pm->handle(pm->context, &change);
}

static void confirm_suspend(struct runtime_pm *pm, struct pm_device *device)
{
	if (device->suspend.kind && device->is_in_doubt)
		report(pm, device, device->suspend);
	device->is_in_doubt = false;
}

/* Then the suspend that a resume undoes is that one, and no earlier one. */
static bool is_suspending(const struct runtime_pm *pm, const char *device)
{
	array_for_each(call, pm->calls) {
		if (call->entry.step == PM_SUSPEND && strcmp(call->device, device) == 0)
			return true;
	}
	return false;
}

static void end_resume(struct runtime_pm *pm, struct pm_device *device, struct incident resume,
		       const struct pm_event *entry, s32 result)
{
	bool did_work = result <= 0 && !(entry->number & RPM_ASYNC) && result != -EACCES &&
			result != -EINPROGRESS;

	if (did_work && !result && device->suspend.kind && !is_suspending(pm, device->key)) {
		confirm_suspend(pm, device);
		resume.suspended_ns = entry->time - MIN(device->suspend.time, entry->time);
	}
	if (did_work)
		report(pm, device, resume);
	if (did_work || result > 0)
		device->suspend.kind = 0;
}

static void end_suspend(struct runtime_pm *pm, struct pm_device *device, struct incident suspend,
			const struct pm_event *entry, s32 result)
{
	/* The core's and the driver's ways to say "not now". */
	static const s32 refusals[] = { -EAGAIN, -EBUSY, -EACCES, -EINPROGRESS, -EPERM, -EINVAL };

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		if (result == refusals[i])
			return;
	}
	if (result > 0) {
		confirm_suspend(pm, device);
		return;
	}
	device->is_in_doubt = entry->number & RPM_AUTO && !result;
	device->suspend = result || entry->number & RPM_ASYNC ? (struct incident){} : suspend;
	if (!device->is_in_doubt && !(entry->number & RPM_ASYNC))
		report(pm, device, suspend);
}

static void end_call(struct runtime_pm *pm, const struct pm_event *entry,
		     const struct pm_event *end)
{
	struct incident change = { end->time,
				   entry->step == PM_RESUME ? INCIDENT_RESUME : INCIDENT_SUSPEND,
				   end->pid,
				   end->tid,
				   end->time - entry->time,
				   .error = end->number < 0 ? -(s64)end->number : 0 };

	if (entry->step == PM_RESUME)
		end_resume(pm, find_device(pm, end->device), change, entry, end->number);
	else if (entry->step == PM_SUSPEND)
		end_suspend(pm, find_device(pm, end->device), change, entry, end->number);
}

void runtime_pm_add(struct runtime_pm *pm, const struct pm_event *event)
{
	ptrdiff_t at = arrlen(pm->calls) - 1;
	struct pm_call call;

	if (at >= MAX_OPEN_CALLS || shlen(pm->devices) >= MAX_DEVICES) {
		runtime_pm_clear(pm);
		return;
	}
	if (event->step != PM_RETURN) {
		arrput(pm->calls, ((struct pm_call){ *event, xstrdup(event->device) }));
		return;
	}
	while (at >= 0 && pm->calls[at].entry.context != event->context)
		at--;
	if (at < 0)
		return;
	call = pm->calls[at];
	arrdel(pm->calls, at);
	if (strcmp(call.device, event->device) == 0)
		end_call(pm, &call.entry, event);
	free(call.device);
}
