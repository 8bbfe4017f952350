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

// find_cell returns the innermost added cgroup that holds the packet's socket,
// or else the current process. Failing that it is the parent's child that does,
// or 0. The parent's depth is searched for, since a cgroup namespace hides it from the broker.
static __always_inline __u64 find_cell(void *added, struct __sk_buff *skb, const int by_packet)
{
	__u64 cell = 0, id;
	int level = 0;

	while ((id = ancestor(skb, by_packet, level++)) != parent_cgroup) {
		if (!id || level == MAX_CGROUP_DEPTH)
			return 0;
	}
	for (; level < MAX_CGROUP_DEPTH && (id = ancestor(skb, by_packet, level)); level++) {
		if (!cell || bpf_map_lookup_elem(added, &id))
			cell = id;
	}
	return cell;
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
