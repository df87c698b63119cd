/* SPDX-License-Identifier: GPL-2.0 */
/* Carries one word from a call's entry to its return. A call that is unwound leaves its word. */
#define MAX_KEPT 16384

struct kept_key {
	__u64 pid;
	__u64 frame;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_KEPT);
	__type(key, struct kept_key);
	__type(value, __u64);
} kept_words SEC(".maps");

__noinline int keep_word(__u32 pid, __u64 frame, __u64 word)
{
	struct kept_key key = { pid, frame };

	return (int)bpf_map_update_elem(&kept_words, &key, &word, BPF_ANY);
}

/* 0 if the entry was not seen. */
__noinline __u64 take_kept_word(__u32 pid, __u64 frame)
{
	struct kept_key key = { pid, frame };
	__u64 *found = bpf_map_lookup_elem(&kept_words, &key), word;

	if (!found)
		return 0;
	word = *found;
	bpf_map_delete_elem(&kept_words, &key);
	return word;
}
