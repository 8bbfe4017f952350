// What the programs share with the broker. bpf2go derives the Go types from these.

#pragma once

// Set by the loader.
const volatile __u16 capture_port;

// An IPv6 or IPv4-mapped address, in network order.
struct address {
	__u32 word[4];
};

// An attempt to reach something. Ports are in host order throughout.
struct flow {
	__u64 cell;
	struct address dest;
	__u16 port;
	__u16 protocol;
	__u32 pid;
	__u8 comm[16];
};

#define SHARED 0
#define ANY_PORT 0

// A key of the trie. All that precedes the prefix is matched exactly.
struct rule {
	__u32 bits;
	__u16 port;
	__u16 ip4;   // keeps ::/0 from covering the mapped addresses
	__u64 owner; // a cell, or SHARED
	struct address prefix;
};

struct verdict {
	__u8 allow;
	__u8 bits;
};

// The cell's end of a captured connection.
struct source {
	__u64 cell;
	__u32 ip4;
	__u32 port;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, __u8);
} cells SEC(".maps");

// Memory is taken for each entry, and the loader limits each cell's share.
struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 25);
	__type(key, struct rule);
	__type(value, struct verdict);
} rules SEC(".maps");

// What each socket last asked to be connected to.
struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct flow);
} sockets SEC(".maps");

// An entry has to outlive its socket, which may close before the broker accepts.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct source);
	__type(value, struct flow);
} origins SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} refusals SEC(".maps");
