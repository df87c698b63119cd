// SPDX-License-Identifier: GPL-2.0
/*
 * Follows traced threads into the kernel: their system calls on a device, and the functions that
 * the user has named. The recorder supplies every offset and register, so it loads without BTF.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "call_records.h"
#include "ids.bpf.h"

#define MAX_PROCESSES 16384
#define MAX_THREADS 8192
#define THREAD_BUCKETS 4096
#define MAX_POLLED 64
#define SELECTED_WORDS 16
#define FILE_TYPE 0170000
#define CHARACTER_DEVICE 0020000

char LICENSE[] SEC("license") = "GPL";

const volatile struct syscall_abi abi;
const volatile __u32 traces_everyone;
const volatile __u64 wakeup_bytes;

__u32 enabled;
__u32 recorder_asleep;
__u64 lost_events;
struct file_offsets offsets;
/* How many of @inside have each hash, which spares nearly every other thread the look-up. */
__u32 inside_counts[THREAD_BUCKETS];
__u64 peek_address;
__u64 peeked[PEEK_WORDS];

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_PROCESSES);
	__type(key, __u32);
	__type(value, __u8);
} processes SEC(".maps");

/* Threads that are to tell when their system call ends. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_THREADS);
	__type(key, __u32);
	__type(value, __u8);
} inside SEC(".maps");

/* Their indexes, plus 1. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct device_key);
	__type(value, __u32);
} devices SEC(".maps");

/* The task that a hard interrupt, and then a soft one, has come over. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, __u64);
} interrupted SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

/* 0 if it cannot be read. */
static __always_inline __u64 word_at(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline __u64 register_of(__u64 regs, __u8 index)
{
	return word_at(regs + index * sizeof(__u64));
}

/*
 * The recorder runs this itself, to find the offsets. With no address, it gives that of its task.
 */
SEC("raw_tp")
int peek(void *context)
{
	if (!peek_address)
		peek_address = bpf_get_current_task();
	for (int i = 0; i < PEEK_WORDS; i++)
		peeked[i] = word_at(peek_address + i * sizeof(__u64));
	return 0;
}

/* The kernel's own table is asked each time, so no close, dup or fork has to be followed. */
__noinline int device_of(__u32 fd)
{
	__u64 files = word_at(bpf_get_current_task() + offsets.task_files), file, inode;
	struct descriptor_table table;
	struct device_key key = {};
	const __u32 *found;

	bpf_probe_read_kernel(&table, sizeof(table), (void *)word_at(files + offsets.files_table));
	file = fd < table.count ? word_at(table.files + fd * sizeof(__u64)) : 0;
	if (!file)
		return 0;
	inode = word_at(file + offsets.file_inode);
	if (inode == offsets.anonymous_inode) {
		__u64 name = word_at(word_at(file + offsets.file_dentry) + offsets.dentry_name);

		bpf_probe_read_kernel_str(key.name, sizeof(key.name), (void *)name);
	} else if ((word_at(inode) & FILE_TYPE) == CHARACTER_DEVICE) {
		key.number = word_at(inode + offsets.inode_number);
	} else {
		return 0;
	}
	found = bpf_map_lookup_elem(&devices, &key);
	return found ? (int)*found : 0;
}

static __always_inline void find_polled(struct call_event *event, __u64 array, __u32 count)
{
	struct {
		__s32 fd;
		__u16 events;
		__u16 returned;
	} polled;

	for (__u32 i = 0; i < MAX_POLLED && i < count && !event->index; i++) {
		if (bpf_probe_read_user(&polled, sizeof(polled),
					(void *)array + i * sizeof(polled)))
			return;
		event->index = device_of(polled.fd);
		event->value = polled.events;
	}
}

__noinline int device_among(__u64 bits, __u32 first, __u32 count)
{
	int device = 0;

	for (__u32 i = 0; i < 64 && bits >> i && first + i < count && !device; i++) {
		if (bits >> i & 1)
			device = device_of(first + i);
	}
	return device;
}

__noinline int device_in_set(__u64 set, __u32 count)
{
	int device = 0;
	__u64 bits;

	for (__u32 i = 0; set && i < SELECTED_WORDS && i * 64 < count && !device; i++) {
		bpf_probe_read_user(&bits, sizeof(bits), (void *)set + i * sizeof(bits));
		device = device_among(bits, i * 64, count);
	}
	return device;
}

/* Fills in the ids. */
static __always_inline int is_traced(struct call_event *event)
{
	struct bpf_pidns_info ids = current_ids();

	event->pid = ids.tgid;
	event->tid = ids.pid;
	return enabled && ids.tgid && ids.tgid != recorder_pid &&
	       (traces_everyone || bpf_map_lookup_elem(&processes, &event->pid));
}

static __noinline void send(struct call_event *event)
{
	__u64 flag = BPF_RB_NO_WAKEUP;

	if (recorder_asleep && bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >= wakeup_bytes) {
		recorder_asleep = 0;
		flag = BPF_RB_FORCE_WAKEUP;
	}
	event->time = bpf_ktime_get_boot_ns();
	if (bpf_ringbuf_output(&events, event, sizeof(*event), flag))
		__sync_fetch_and_add(&lost_events, 1);
}

static __always_inline void send_entry(struct call_event *event)
{
	__u32 tid = bpf_get_current_pid_tgid();
	__u8 nothing = 0;

	if (!bpf_map_lookup_elem(&inside, &tid)) {
		if (bpf_map_update_elem(&inside, &tid, &nothing, BPF_NOEXIST)) {
			__sync_fetch_and_add(&lost_events, 1);
			return;
		}
		__sync_fetch_and_add(&inside_counts[tid % THREAD_BUCKETS], 1);
	}
	send(event);
}

SEC("raw_tp")
int sys_enter(struct bpf_raw_tracepoint_args *context)
{
	__u64 regs = context->args[0], number = context->args[1], first;
	struct call_event event = { .step = CALL_ENTERS_DEVICE };

	if (number >= SYSCALL_LIMIT)
		return 0;
	event.kind = abi.kinds[number];
	if (!event.kind || !is_traced(&event) ||
	    (register_of(regs, abi.mode) & abi.mode_mask) != abi.native_mode)
		return 0;
	first = register_of(regs, abi.arguments[0]);
	if (event.kind == DEVICE_IOCTL) {
		event.index = device_of(first);
		event.value = (__u32)register_of(regs, abi.arguments[1]);
	} else if (event.kind == DEVICE_POLL) {
		find_polled(&event, first, register_of(regs, abi.arguments[1]));
	} else {
		for (int i = 1; i <= 3 && !event.index; i++)
			event.index = device_in_set(register_of(regs, abi.arguments[i]), first);
	}
	if (event.index--)
		send_entry(&event);
	return 0;
}

SEC("raw_tp")
int sys_exit(struct bpf_raw_tracepoint_args *context)
{
	struct call_event event = { .value = context->args[1], .step = CALL_LEAVES_KERNEL };
	__u32 tid = bpf_get_current_pid_tgid();
	__u32 *count = &inside_counts[tid % THREAD_BUCKETS];

	if (!*count || !bpf_map_lookup_elem(&inside, &tid))
		return 0;
	if (is_traced(&event))
		send(&event);
	if (!bpf_map_delete_elem(&inside, &tid))
		__sync_fetch_and_add(count, -1);
	return 0;
}

static __always_inline int set_interrupted(__u32 is_soft, __u64 task)
{
	__u64 *slot = bpf_map_lookup_elem(&interrupted, &is_soft);

	if (slot)
		*slot = task;
	return 0;
}

static __always_inline int is_interrupted(__u32 is_soft)
{
	const __u64 *slot = bpf_map_lookup_elem(&interrupted, &is_soft);

	return slot && *slot == bpf_get_current_task();
}

SEC("raw_tp")
int hard_irq_entry(void *context)
{
	return set_interrupted(0, bpf_get_current_task());
}

SEC("raw_tp")
int hard_irq_exit(void *context)
{
	return set_interrupted(0, 0);
}

SEC("raw_tp")
int soft_irq_entry(void *context)
{
	return set_interrupted(1, bpf_get_current_task());
}

SEC("raw_tp")
int soft_irq_exit(void *context)
{
	return set_interrupted(1, 0);
}

/* An interrupt only borrows the thread, and most of its runs would come over some other. */
static __always_inline int fill_function(struct call_event *event, void *regs)
{
	if (!is_traced(event) || is_interrupted(0) || is_interrupted(1))
		return 0;
	event->index = bpf_get_attach_cookie(regs);
	event->value = register_of((__u64)regs, abi.stack_pointer);
	return 1;
}

SEC("kprobe")
int function_entry(void *regs)
{
	struct call_event event = { .step = CALL_ENTERS_FUNCTION };

	if (fill_function(&event, regs))
		send_entry(&event);
	return 0;
}

SEC("kretprobe")
int function_exit(void *regs)
{
	struct call_event event = { .step = CALL_LEAVES_FUNCTION };

	if (fill_function(&event, regs))
		send(&event);
	return 0;
}
