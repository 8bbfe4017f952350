// What every set of programs needs: to find the cell, and to tell the broker.

#pragma once

char _license[] SEC("license") = "Dual MIT/GPL";

#define MAX_CGROUP_DEPTH 32

// Set by the loader.
const volatile __u64 parent_cgroup;

// How many records went into the ring buffer, and how many found it full.
__u64 reported;
__u64 lost;

static __always_inline __u64 ancestor(struct __sk_buff *skb, const int by_packet, int level)
{
	return by_packet ? bpf_skb_ancestor_cgroup_id(skb, level) : bpf_get_current_ancestor_cgroup_id(level);
}

// find_cell returns the child of the parent cgroup that holds the packet's
// socket, or else the current process; 0 if there is none. The
// parent's depth is searched for, since a cgroup namespace hides it from the broker.
static __always_inline __u64 find_cell(struct __sk_buff *skb, const int by_packet)
{
	for (int level = 0; level < MAX_CGROUP_DEPTH; level++) {
		__u64 id = ancestor(skb, by_packet, level);

		if (id == parent_cgroup)
			return ancestor(skb, by_packet, level + 1);
		if (!id)
			break;
	}
	return 0;
}

// report says whether there was room for the record.
static __always_inline int report(void *ring, void *record, __u64 size)
{
	if (bpf_ringbuf_output(ring, record, size, 0)) {
		__sync_fetch_and_add(&lost, 1);
		return 0;
	}
	__sync_fetch_and_add(&reported, 1);
	return 1;
}
