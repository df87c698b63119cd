/* SPDX-License-Identifier: GPL-2.0 */
/* The current task's ids, as the recorder sees them. */
const volatile __u32 recorder_pid;
/* The recorder's pid namespace, or 0 for the initial one. */
const volatile __u64 namespace_dev;
const volatile __u64 namespace_ino;

static __always_inline struct bpf_pidns_info current_ids(void)
{
	struct bpf_pidns_info ids = {};
	__u64 both;

	if (namespace_ino) {
		bpf_get_ns_current_pid_tgid(namespace_dev, namespace_ino, &ids, sizeof(ids));
		return ids;
	}
	both = bpf_get_current_pid_tgid();
	ids.pid = both;
	ids.tgid = both >> 32;
	return ids;
}
