// What the broker asks of the taint programs.

#pragma once

#include "channels.h"

enum request { REQUEST_PRIVATE, REQUEST_DOOR, REQUEST_MARK_PROCESS, REQUEST_MARK_FILE, REQUEST_MARK_PEER, REQUEST_IS_CLEAN };

const enum request *const request_type; // keeps the type for bpf2go
const enum cause *const cause_type;

// peer_name names the cell's end of a connection of the broker's.
static __always_inline struct name peer_name(__u64 session, struct sock *sk)
{
	if (is_tcp(sk))
		return port_name(session, sk, bpf_ntohs(common(sk, skc_dport)));
	struct unix_sock *local = (struct unix_sock *)sk;

	return inode_name(session, BPF_CORE_READ(local, peer, sk_socket, file, f_inode), SPACE_INODE);
}

// serve is attached to nothing. The broker runs it on descriptors of its own, so
// that objects are named and marked by the same code as in the hooks. It returns 1 for yes.
SEC("raw_tp")
int BPF_PROG(serve, __u64 request, __u64 session, __u64 subject)
{
	if (request == REQUEST_MARK_PROCESS)
		return flag(session, subject, MARKED);
	struct file *file = file_of(subject);
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct sock *sk = sock_of(file);
	struct object *object;
	struct name name;

	switch (request) {
	case REQUEST_PRIVATE:
		name = inode_name(session, inode, SPACE_PRIVATE);
		return !!find_or_add(session, &objects, &name);
	case REQUEST_DOOR:
		name = door_name(session, common(sk, skc_net.net, net_cookie), common(sk, skc_rcv_saddr), own_port(sk));
		if (!own_port(sk) || common(sk, skc_family) != AF_INET)
			return 0;
		// Go listens with Multipath TCP, and what it accepts from a plain client is plain.
		return (is_tcp(sk) || BPF_CORE_READ(sk, sk_protocol) == IPPROTO_MPTCP) && find_or_add(session, &objects, &name);
	case REQUEST_MARK_FILE:
		name = inode_name(session, inode, SPACE_INODE);
		mark_object(&name);
		return type_of(inode) != S_IFCHR && is_exact(magic_of(inode));
	case REQUEST_MARK_PEER:
		name = peer_name(session, sk);
		mark_object(&name);
		return name.number && (is_tcp(sk) || common(sk, skc_family) == AF_UNIX);
	case REQUEST_IS_CLEAN:
		name = peer_name(session, sk);
		object = bpf_map_lookup_elem(&objects, &name);
		return is_tcp(sk) && is_door(session, name.domain, common(sk, skc_rcv_saddr), own_port(sk)) && object && !object->marked;
	}
	return 0;
}
