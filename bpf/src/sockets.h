// The taint hooks for sockets.

#pragma once

#include "channels.h"

#define MSG_ZEROCOPY 0x4000000
#define MSG_FASTOPEN 0x20000000
#define TCP_ZEROCOPY_RECEIVE 35

HOOK("lsm/socket_recvmsg", receiving, struct socket *socket)
{
	read_file(session, (__u64)BPF_CORE_READ(socket, file));
}

HOOK("lsm/socket_sendmsg", sending, struct socket *socket, struct msghdr *message)
{
	// The one lends memory for longer than the call, and the other connects without the hook.
	if (BPF_CORE_READ(message, msg_flags) & (MSG_ZEROCOPY | MSG_FASTOPEN))
		blind(session, CAUSE_SOCKET);
	write_socket(session, BPF_CORE_READ(socket, sk));
}

// This option reads data with no other hook.
HOOK("lsm/socket_getsockopt", peeking, struct socket *socket, int level, int option)
{
	if (level == IPPROTO_TCP && option == TCP_ZEROCOPY_RECEIVE)
		blind(session, CAUSE_SOCKET);
}

// Who asked for a TCP connection. Its port is not chosen until later.
struct caller {
	__u64 session;
	__u64 marked;
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct caller);
} callers SEC(".maps");

HOOK("lsm/socket_connect", connecting, struct socket *socket)
{
	struct sock *sk = socket->sk;

	if (!sk || !is_tcp(sk))
		return;
	struct caller *caller = bpf_sk_storage_get(&callers, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);

	// A socket that is used again could change its port under a call in progress.
	if (!caller || __sync_lock_test_and_set(&caller->session, session)) {
		blind(session, CAUSE_SOCKET);
		return;
	}
	current_process(session);
	caller->marked = !is_clean_and_alive(current_pid());
}

// connected runs just before the SYN leaves. A marked process's choice of address is data too.
SEC("sockops")
int connected(struct bpf_sock_ops *ctx)
{
	struct bpf_sock *sk = ctx->sk;

	if (ctx->op != BPF_SOCK_OPS_TCP_CONNECT_CB || !sk)
		return 1;
	struct caller *caller = bpf_sk_storage_get(&callers, sk, 0, 0);

	if (!caller)
		return 1;
	struct name name = {caller->session, bpf_get_netns_cookie(ctx), ctx->local_port, SPACE_PORT};

	if (!caller->marked)
		find_or_add(name.session, &objects, &name);
	else if (is_door(name.session, name.domain, ctx->remote_ip4, bpf_ntohl(ctx->remote_port)))
		mark_object(&name);
	else
		blind(name.session, CAUSE_SOCKET);
	return 1;
}
