// Per-process taint: the hooks. They refuse nothing, and return at once for a
// process that is in no session.

#include <asm-generic/ioctls.h>
#include <linux/sched.h>

#include "channels.h"
#include "requests.h"
#include "sockets.h"

#define MAY_WRITE 2
#define MAY_READ 4
#define MAY_ACCESS 0x10
#define FMODE_READ 1
#define FMODE_WRITE 2
#define MAP_SHARED 1
#define PTRACE_TRACEME 0
#define PTRACE_DETACH 17
#define FICLONE 0x40049409
#define TCGETS_2 0x802c542a

// What a system call can do with a marked process's data.
enum reach {
	REACH_UNKNOWN, // anything
	REACH_SEEN,    // nothing, or only what the hooks below see
	REACH_HIDDEN,  // it moves or lends data unseen, whoever calls it
	REACH_IOCTL,
	REACH_PTRACE,
	REACH_SENDFILE,
	REACH_SETSOCKOPT,
};

// Set by the loader.
const volatile enum reach calls[CALLS];

struct reading {
	__u64 session;
	__u32 pid;
	__u8 comm[16];
	struct trail path;
};

const struct reading *const reading_type; // keeps the type for bpf2go

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 512 * 1024);
} readings SEC(".maps");

// Processes

HOOK("lsm/task_alloc", cloning, struct task_struct *child, unsigned long flags)
{
	if (flags & CLONE_THREAD)
		return;
	if (flags & (CLONE_FILES | CLONE_FS) || (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
		blind(session, CAUSE_MEMORY);
	if (flags & CLONE_VFORK) // the call lasts as long as the memory is shared
		begin_output(session);
}

// This comes after the memory has been copied, and before the child runs.
HOOK("raw_tp/sched_process_fork", forked, struct task_struct *parent, struct task_struct *task)
{
	__u32 pid = BPF_CORE_READ(task, tgid);
	struct process *self = current_process(session);

	if (!self || pid == current_pid())
		return;
	struct process child = {.flags = self->flags & (MARKED | SHARES_MEMORY)};

	if (BPF_CORE_READ(task, mm) == BPF_CORE_READ(parent, mm))
		child.flags |= SHARES_MEMORY;
	if (bpf_map_update_elem(&processes, &pid, &child, BPF_ANY))
		blind(session, CAUSE_FULL);
}

HOOK("lsm/bprm_committed_creds", executed, struct linux_binprm *binary)
{
	struct process *self = current_process(session);

	if (self)
		__sync_fetch_and_and(&self->flags, ~SHARES_MEMORY);
}

// A process may outlive its session, so this asks only for a cell.
SEC("raw_tp/sched_process_exit")
int BPF_PROG(ended, struct task_struct *task)
{
	__u32 pid = current_pid();

	if (!current_cell())
		return 0;
	end_output();
	if (BPF_CORE_READ(task, signal, live.counter))
		return 0;
	// Its name can be read in /proc until it is reaped; watch then finds no record.
	bpf_map_delete_elem(&processes, &pid);
	return 0;
}

HOOK("lsm/ptrace_access_check", inspecting, struct task_struct *task)
{
	watch(session, task);
}

// System calls

static __always_inline int is_harmless_ioctl(__u32 request)
{
	return request == TCGETS || request == TCGETS_2 || request == TIOCGWINSZ || request == TIOCGPGRP || request == FIONREAD ||
	       request == FIONBIO || request == FIOCLEX || request == FICLONE;
}

HOOK("raw_tp/sys_enter", call_begun, void *regs, unsigned long call)
{
	struct task_struct *task = current_task();
	__u32 cause = call << 8 | CAUSE_CALL;

	switch (call < CALLS ? calls[call] : REACH_UNKNOWN) {
	case REACH_SEEN:
		return;
	case REACH_PTRACE: // a cell's init uses these two to start the command
		if (call_argument(regs, 0) == PTRACE_TRACEME || call_argument(regs, 0) == PTRACE_DETACH)
			return;
		// fall through
	case REACH_HIDDEN:
		blind(session, cause);
		return;
	case REACH_IOCTL:
		if (is_harmless_ioctl(call_argument(regs, 1)))
			return;
		break;
	case REACH_SETSOCKOPT:
		if ((__u32)call_argument(regs, 4) <= sizeof(int))
			return;
		break;
	case REACH_SENDFILE: // no hook sees it write to a pipe; the descriptor holds if nobody else can change it
		if (BPF_CORE_READ(task, files, count.counter) == 1) {
			write_file(session, (__u64)file_of(call_argument(regs, 0)));
			return;
		}
		break;
	default:
		break;
	}
	untracked(session, cause);
}

HOOK("raw_tp/sys_exit", call_ended, void *regs)
{
	end_output();
}

// Files

// number turns a hook's pointer into the plain number that a global function takes.
static __always_inline __u64 number(void *pointer)
{
	return word_at(&pointer);
}

// touch marks the current process if a path is private, and reports the first such.
static __always_inline void touch(__u64 session, const struct path *path)
{
	struct process *self = current_process(session);

	if ((self && self->flags & REPORTED) || !is_private(session, place_of(path)))
		return;
	flag(session, current_pid(), MARKED);
	if (self)
		__sync_fetch_and_or(&self->flags, REPORTED);
	struct reading *reading = bpf_ringbuf_reserve(&readings, sizeof(*reading), 0);

	if (!reading) {
		__sync_fetch_and_add(&lost, 1);
		return;
	}
	reading->session = session;
	reading->pid = current_pid();
	bpf_get_current_comm(reading->comm, sizeof(reading->comm));
	write_trail(&reading->path, path);
	bpf_ringbuf_submit(reading, 0);
	__sync_fetch_and_add(&reported, 1);
}

// Opening a file counts as using it: overlayfs maps, and a core dump writes, with no other hook.
HOOK("lsm/file_open", opening, struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u32 mode = BPF_CORE_READ(file, f_mode);

	if (mode & FMODE_READ)
		touch(session, &file->f_path);
	if (type_of(inode) != S_IFREG)
		return;
	if (mode & FMODE_READ)
		read_file(session, number(file));
	if (mode & FMODE_WRITE)
		write_file(session, number(file));
}

HOOK("lsm/file_permission", using, struct file *file, int mask)
{
	if (mask & MAY_READ)
		read_file(session, number(file));
	if (mask & MAY_WRITE)
		write_file(session, number(file));
}

HOOK("lsm/mmap_file", mapping, struct file *file, unsigned long asked, unsigned long protection, unsigned long flags)
{
	__u64 address = number(file);

	if (address)
		read_file(session, address);
	if (flags & MAP_SHARED && (!address || BPF_CORE_READ((struct file *)address, f_mode) & FMODE_WRITE))
		flag_self(session, SHARES_MEMORY);
}

// Making or removing a name is writing to its folder.
HOOK("lsm/inode_permission", naming, struct inode *inode, int mask)
{
	if ((mask & (MAY_WRITE | MAY_ACCESS)) == MAY_WRITE && type_of(inode) == S_IFDIR)
		write_inode(session, inode);
}

// inotify tells of each new name in a folder.
HOOK("lsm/path_notify", subscribing, struct path *path)
{
	struct name name = inode_name(session, BPF_CORE_READ(path, dentry, d_inode), SPACE_INODE);

	touch(session, path);
	read_object(&name, 1);
}

// A private file that gets another name may no longer be recognised.
static __always_inline void moving(__u64 session, struct path *folder, struct dentry *dentry)
{
	struct place at = place_of(folder);

	at.dentry = dentry;
	if (is_private(session, at)) {
		note_mark(session);
		blind(session, CAUSE_MOVED);
	}
}

HOOK("lsm/path_link", linking, struct dentry *old, struct path *folder)
{
	moving(session, folder, old);
}

HOOK("lsm/path_rename", renaming, struct path *folder, struct dentry *old)
{
	moving(session, folder, old);
}
