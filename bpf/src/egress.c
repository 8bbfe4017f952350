// The layer-4 programs, attached to the cgroup that holds every cell.
// Only the kernel's user-space headers are used, so one object fits all kernels.

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "cells.h"
#include "maps.h"

#define REFUSE 0
#define PASS 1
#define CAPTURE 2 // never returned to the kernel

static __always_inline struct address from_ip4(__u32 ip)
{
	return (struct address){{0, 0, bpf_htonl(0xffff), ip}};
}

// A macro, because the verifier wants each read of a context at a fixed offset.
#define from_ip6(ip) ((struct address){{(ip)[0], (ip)[1], (ip)[2], (ip)[3]}})

static __always_inline int is_ip4(const struct address *a)
{
	return !a->word[0] && !a->word[1] && a->word[2] == bpf_htonl(0xffff);
}

// is_own says whether an address is loopback or unspecified.
static __always_inline int is_own(const struct address *a)
{
	__u32 last = bpf_ntohl(a->word[3]);

	if (is_ip4(a))
		return last == 0 || last >> 24 == 127;
	return !(a->word[0] | a->word[1] | a->word[2]) && last <= 1;
}

static __always_inline void describe(struct flow *flow, struct bpf_sock_addr *ctx, const struct address *dest)
{
	flow->cell = find_cell(&cells, 0, 0);
	flow->dest = *dest;
	flow->port = bpf_ntohs(ctx->user_port);
	flow->protocol = ctx->protocol;
	flow->pid = bpf_get_current_pid_tgid() >> 32;
	bpf_get_current_comm(flow->comm, sizeof(flow->comm));
}

static __always_inline int refuse(struct flow *flow)
{
	report(&refusals, flow, sizeof(*flow));
	return REFUSE;
}

// best_rule returns the longer match of the cell's and the shared rules for
// one port. The cell's wins a tie.
static __always_inline struct verdict *best_rule(const struct flow *flow, __u16 port)
{
	struct rule key = {
		.bits = (sizeof(key) - sizeof(key.bits)) * 8,
		.port = port,
		.ip4 = is_ip4(&flow->dest),
		.owner = flow->cell,
		.prefix = flow->dest,
	};
	struct verdict *own = bpf_map_lookup_elem(&rules, &key);

	key.owner = SHARED;
	struct verdict *shared = bpf_map_lookup_elem(&rules, &key);

	if (!own)
		return shared;
	barrier_var(shared); // or clang merges the two tests into arithmetic on pointers
	return shared && shared->bits > own->bits ? shared : own;
}

static __always_inline int allowed(const struct flow *flow)
{
	if (!bpf_map_lookup_elem(&cells, &flow->cell))
		return 0;
	struct verdict *verdict = best_rule(flow, flow->port);

	if (!verdict)
		verdict = best_rule(flow, ANY_PORT);
	return verdict && verdict->allow;
}

// judge_connect returns PASS, REFUSE or CAPTURE. TCP Fast Open comes here too.
static __always_inline int judge_connect(struct bpf_sock_addr *ctx, struct address dest)
{
	int own = is_own(&dest);

	// A direct call on the capture port is noted like any other, so that it
	// cannot inherit the origin of an earlier connection from the same port.
	if (own && bpf_ntohs(ctx->user_port) != capture_port) {
		bpf_sk_storage_delete(&sockets, ctx->sk);
		return PASS;
	}

	struct flow flow = {};

	describe(&flow, ctx, &dest);
	// Connecting a datagram socket sends nothing, and resolvers do it to sort
	// addresses. If it ever sends, guard_packet refuses that.
	int capture = !own && flow.protocol == IPPROTO_TCP;

	if (capture && !allowed(&flow))
		return refuse(&flow);

	struct flow *note = bpf_sk_storage_get(&sockets, ctx->sk, 0, BPF_SK_STORAGE_GET_F_CREATE);

	if (!note)
		return refuse(&flow);
	*note = flow;
	return capture ? CAPTURE : PASS;
}

SEC("cgroup/connect4")
int connect4(struct bpf_sock_addr *ctx)
{
	int verdict = judge_connect(ctx, from_ip4(ctx->user_ip4));

	if (verdict == REFUSE)
		return REFUSE;
	if (verdict == CAPTURE) {
		ctx->user_ip4 = bpf_htonl(INADDR_LOOPBACK);
		ctx->user_port = bpf_htons(capture_port);
	}
	return PASS;
}

#define set_ip6(ctx, a)                          \
	do {                                     \
		(ctx)->user_ip6[0] = (a).word[0]; \
		(ctx)->user_ip6[1] = (a).word[1]; \
		(ctx)->user_ip6[2] = (a).word[2]; \
		(ctx)->user_ip6[3] = (a).word[3]; \
	} while (0)

SEC("cgroup/connect6")
int connect6(struct bpf_sock_addr *ctx)
{
	int verdict = judge_connect(ctx, from_ip6(ctx->user_ip6));

	if (verdict == REFUSE)
		return REFUSE;
	if (verdict == CAPTURE) {
		// The broker listens on IPv4. For a socket with IPV6_V6ONLY, which
		// these hooks can neither read nor clear, that is unreachable.
		struct address broker = from_ip4(bpf_htonl(INADDR_LOOPBACK));

		set_ip6(ctx, broker);
		ctx->user_port = bpf_htons(capture_port);
	}
	return PASS;
}

// publish_origin runs just before the SYN leaves, the first moment at which the
// source port is known. That is all the broker will have to go by.
SEC("sockops")
int publish_origin(struct bpf_sock_ops *ctx)
{
	if (ctx->op != BPF_SOCK_OPS_TCP_CONNECT_CB)
		return PASS;
	struct bpf_sock *sk = ctx->sk;

	if (!sk)
		return PASS;
	struct flow *flow = bpf_sk_storage_get(&sockets, sk, 0, 0);

	if (flow) {
		struct source source = {.cell = flow->cell, .ip4 = ctx->local_ip4, .port = ctx->local_port};

		bpf_map_update_elem(&origins, &source, flow, BPF_ANY);
	}
	return PASS;
}

static __always_inline struct flow *captured(struct bpf_sock_addr *ctx)
{
	struct flow *flow = bpf_sk_storage_get(&sockets, ctx->sk, 0, 0);

	return flow && flow->protocol == IPPROTO_TCP && !is_own(&flow->dest) ? flow : 0;
}

SEC("cgroup/getpeername4")
int getpeername4(struct bpf_sock_addr *ctx)
{
	struct flow *flow = captured(ctx);

	if (flow) {
		ctx->user_ip4 = flow->dest.word[3];
		ctx->user_port = bpf_htons(flow->port);
	}
	return PASS;
}

SEC("cgroup/getpeername6")
int getpeername6(struct bpf_sock_addr *ctx)
{
	struct flow *flow = captured(ctx);

	if (flow) {
		set_ip6(ctx, flow->dest);
		ctx->user_port = bpf_htons(flow->port);
	}
	return PASS;
}

// judge_datagram could be left to guard_packet, but only here is the sender known.
static __always_inline int judge_datagram(struct bpf_sock_addr *ctx, struct address dest)
{
	struct flow flow = {};

	if (is_own(&dest))
		return PASS;
	describe(&flow, ctx, &dest);
	return refuse(&flow);
}

SEC("cgroup/sendmsg4")
int sendmsg4(struct bpf_sock_addr *ctx)
{
	return judge_datagram(ctx, from_ip4(ctx->user_ip4));
}

SEC("cgroup/sendmsg6")
int sendmsg6(struct bpf_sock_addr *ctx)
{
	return judge_datagram(ctx, from_ip6(ctx->user_ip6));
}

#define IP4_DEST_OFFSET 16
#define IP6_DEST_OFFSET 24

// guard_packet refuses what no system-call hook sees: sends on a connected UDP
// socket, ping, and protocols without hooks. Captured TCP is loopback by now.
SEC("cgroup_skb/egress")
int guard_packet(struct __sk_buff *skb)
{
	struct address dest = from_ip4(0);
	long unreadable;

	if (skb->protocol == bpf_htons(ETH_P_IP))
		unreadable = bpf_skb_load_bytes(skb, IP4_DEST_OFFSET, &dest.word[3], sizeof(dest.word[3]));
	else
		unreadable = bpf_skb_load_bytes(skb, IP6_DEST_OFFSET, &dest, sizeof(dest));
	if (!unreadable && is_own(&dest))
		return PASS;

	struct flow flow = {};
	struct bpf_sock *sk = skb->sk;

	if (sk)
		sk = bpf_sk_fullsock(sk);
	if (sk) {
		struct flow *note = bpf_sk_storage_get(&sockets, sk, 0, 0);

		if (note)
			flow = *note;
		flow.protocol = sk->protocol;
	}
	flow.cell = find_cell(&cells, skb, 1);
	flow.dest = dest;
	return refuse(&flow);
}
