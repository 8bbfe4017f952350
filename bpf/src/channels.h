// Which object, if any, stands behind each kind of file and socket.

#pragma once

#include <linux/in.h>
#include <linux/magic.h>

#include <bpf/bpf_endian.h>

#include "marks.h"

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFDIR 0040000
#define S_IFCHR 0020000
#define S_IFIFO 0010000
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define DEV_NULL (1 << 20 | 3)
#define NATIVE_IP6 0x7f000006

#define type_of(inode) (BPF_CORE_READ(inode, i_mode) & S_IFMT)
#define magic_of(inode) BPF_CORE_READ(inode, i_sb, s_magic)
#define common(sk, ...) BPF_CORE_READ(sk, __sk_common.__VA_ARGS__)

static __always_inline struct name inode_name(__u64 session, struct inode *inode, enum space space)
{
	return (struct name){session, BPF_CORE_READ(inode, i_sb, s_dev), BPF_CORE_READ(inode, i_ino), space};
}

// A TCP connection goes by the port of the cell's end, which both ends know.
static __always_inline struct name port_name(__u64 session, struct sock *sk, __u16 port)
{
	return (struct name){session, common(sk, skc_net.net, net_cookie), port, SPACE_PORT};
}

// Unlike skc_num, this outlasts the connection, as unread data does.
static __always_inline __u16 own_port(struct sock *sk)
{
	return bpf_ntohs(BPF_CORE_READ((struct inet_sock *)sk, inet_sport));
}

static __always_inline struct name door_name(__u64 session, __u64 network, __be32 ip, __u16 port)
{
	return (struct name){session, network, (__u64)ip << 16 | port, SPACE_DOOR};
}

// is_door says whether it is the broker that listens at an address.
static __always_inline int is_door(__u64 session, __u64 network, __be32 ip, __u16 port)
{
	struct name exact = door_name(session, network, ip, port), any = door_name(session, network, 0, port);

	// An IPv6 peer has one of these for an IPv4 address, and its port may be anyone's.
	if (!ip || ip == bpf_htonl(NATIVE_IP6))
		return 0;
	if (bpf_map_lookup_elem(&objects, &exact))
		return 1;
	return !!bpf_map_lookup_elem(&objects, &any);
}

static __always_inline struct sock *sock_of(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);

	return BPF_CORE_READ(socket, sk);
}

static __always_inline int is_tcp(struct sock *sk)
{
	int family = common(sk, skc_family);

	return (family == AF_INET || family == AF_INET6) && BPF_CORE_READ(sk, sk_protocol) == IPPROTO_TCP;
}

// is_exact says whether a file system gives each file one lasting number.
static __always_inline int is_exact(__u64 magic)
{
	return magic == PIPEFS_MAGIC || magic == TMPFS_MAGIC || magic == EXT4_SUPER_MAGIC || magic == XFS_SUPER_MAGIC ||
	       magic == BTRFS_SUPER_MAGIC || magic == F2FS_SUPER_MAGIC;
}

static __always_inline void watch(__u64 session, struct task_struct *task)
{
	__u32 pid = BPF_CORE_READ(task, tgid);

	if (pid != current_pid() && !flag(session, pid, WATCHED))
		blind(session, CAUSE_WATCHED);
}

// read_proc covers /proc/PID, where a process's arguments and name are on show.
static __always_inline void read_proc(__u64 session, struct file *file, struct inode *inode)
{
	struct proc_inode *entry = outer(inode, struct proc_inode, vfs_inode);
	struct pid *pid = BPF_CORE_READ(entry, pid);
	struct hlist_node *link = BPF_CORE_READ(pid, tasks[0].first);
	char name[4] = {};

	if (!pid)
		return;
	// These two stay with the memory that they were opened on, whoever has it later.
	bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (!__builtin_memcmp(name, "mem", 4) || !__builtin_memcmp(name, "env", 4))
		blind(session, CAUSE_WATCHED);
	if (link)
		watch(session, outer(link, struct task_struct, pid_links));
}

__noinline int read_file(__u64 session, __u64 address)
{
	struct file *file = (struct file *)address;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct name name = inode_name(session, inode, SPACE_INODE);
	int type = type_of(inode);

	if (magic_of(inode) == PROC_SUPER_MAGIC) {
		read_proc(session, file, inode);
		return 0;
	}
	if (type == S_IFSOCK && is_tcp(sock_of(file))) {
		struct sock *sk = sock_of(file);

		name = port_name(session, sk, own_port(sk));
		if (!name.number) // it could be connected before the read begins
			return blind(session, CAUSE_SOCKET);
	}
	// A file's pages can be mapped, or lent to a pipe or a socket.
	return read_object(&name, type == S_IFREG);
}

static __always_inline void write_inode(__u64 session, struct inode *inode)
{
	struct name name = inode_name(session, inode, SPACE_INODE);
	__u64 magic = magic_of(inode);
	int type = type_of(inode);

	if (magic == ANON_INODE_FS_MAGIC || (type == S_IFCHR && BPF_CORE_READ(inode, i_rdev) == DEV_NULL))
		return;
	if (!begin_output(session))
		return;
	if (is_exact(magic) && (type == S_IFREG || type == S_IFDIR || type == S_IFIFO))
		mark_object(&name);
	else
		blind(session, CAUSE_DEVICE);
}

// write_socket follows only TCP to the broker. All else may reach another process.
static __always_inline void write_socket(__u64 session, struct sock *sk)
{
	if (!begin_output(session))
		return;
	struct name name = port_name(session, sk, own_port(sk));

	if (is_tcp(sk) && is_door(session, name.domain, common(sk, skc_daddr), bpf_ntohs(common(sk, skc_dport))))
		mark_object(&name);
	else
		blind(session, CAUSE_SOCKET);
}

__noinline int write_file(__u64 session, __u64 address)
{
	struct file *file = (struct file *)address;
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	if (type_of(inode) == S_IFSOCK)
		write_socket(session, sock_of(file));
	else
		write_inode(session, inode);
	return 0;
}

struct search {
	struct place at;
	__u64 session;
};

// Above each mount's root it first goes on in the same file system, so that a
// mount of part of a private folder is private too.
static long search_step(__u32 step, struct search *search)
{
	struct dentry *dentry = search->at.dentry, *parent = BPF_CORE_READ(dentry, d_parent);
	struct name name = inode_name(search->session, BPF_CORE_READ(dentry, d_inode), SPACE_PRIVATE);

	if (bpf_map_lookup_elem(&objects, &name))
		return 1;
	search->at.dentry = parent;
	if (parent != dentry || leave_mount(&search->at))
		return 0;
	search->session = 0;
	return 1;
}

#define MAX_DEPTH 4096

// is_private is also true of a file too deep to tell.
static __always_inline int is_private(__u64 session, struct place at)
{
	struct search search = {at, session};

	bpf_loop(MAX_DEPTH, search_step, &search, 0);
	return search.session != 0;
}
