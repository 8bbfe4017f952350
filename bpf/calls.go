package bpf

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// notableCalls are those whose refusal is worth a line in the log. It leaves
// out clone3, openat2 and io_uring, which ordinary libraries try and do without.
var notableCalls = sync.OnceValue(func() map[uint32]string {
	return map[uint32]string{
		unix.SYS_MOUNT: "mount", unix.SYS_UMOUNT2: "umount2", unix.SYS_PIVOT_ROOT: "pivot_root", unix.SYS_CHROOT: "chroot",
		unix.SYS_OPEN_TREE: "open_tree", unix.SYS_MOVE_MOUNT: "move_mount", unix.SYS_FSOPEN: "fsopen", unix.SYS_FSPICK: "fspick",
		unix.SYS_MOUNT_SETATTR: "mount_setattr", unix.SYS_SETNS: "setns", unix.SYS_UNSHARE: "unshare", unix.SYS_CLONE: "clone",
		unix.SYS_BPF: "bpf", unix.SYS_PERF_EVENT_OPEN: "perf_event_open", unix.SYS_USERFAULTFD: "userfaultfd",
		unix.SYS_FANOTIFY_INIT: "fanotify_init", unix.SYS_OPEN_BY_HANDLE_AT: "open_by_handle_at", unix.SYS_KEYCTL: "keyctl",
		unix.SYS_ADD_KEY: "add_key", unix.SYS_REQUEST_KEY: "request_key", unix.SYS_SYSLOG: "syslog", unix.SYS_ACCT: "acct",
		unix.SYS_INIT_MODULE: "init_module", unix.SYS_FINIT_MODULE: "finit_module", unix.SYS_DELETE_MODULE: "delete_module",
		unix.SYS_KEXEC_LOAD: "kexec_load", unix.SYS_KEXEC_FILE_LOAD: "kexec_file_load", unix.SYS_REBOOT: "reboot",
		unix.SYS_SWAPON: "swapon", unix.SYS_SWAPOFF: "swapoff", unix.SYS_VHANGUP: "vhangup", unix.SYS_IOCTL: "ioctl",
		unix.SYS_PTRACE: "ptrace", unix.SYS_PROCESS_VM_READV: "process_vm_readv", unix.SYS_PROCESS_VM_WRITEV: "process_vm_writev",
		unix.SYS_PIDFD_GETFD: "pidfd_getfd",
	}
})

// hiddenCalls move data, or lend memory, where no hook follows.
var hiddenCalls = sync.OnceValue(func() map[uint32]string {
	return map[uint32]string{
		unix.SYS_SPLICE: "splice", unix.SYS_TEE: "tee", unix.SYS_VMSPLICE: "vmsplice", unix.SYS_IO_SETUP: "io_setup",
		unix.SYS_IO_SUBMIT: "io_submit", unix.SYS_IO_URING_SETUP: "io_uring_setup", unix.SYS_IO_URING_ENTER: "io_uring_enter",
		unix.SYS_PROCESS_VM_READV: "process_vm_readv", unix.SYS_PROCESS_VM_WRITEV: "process_vm_writev",
		unix.SYS_PIDFD_GETFD: "pidfd_getfd", unix.SYS_USERFAULTFD: "userfaultfd",
	}
})

func callName(number uint32) string {
	return cmp.Or(notableCalls()[number], hiddenCalls()[number], fmt.Sprint("system call ", number))
}

func watchedCalls() *[callCount]monitorWatch {
	var calls [callCount]monitorWatch
	for call := range notableCalls() {
		calls[call] = monitorWatchWATCH_REFUSAL
	}
	for _, call := range append(archOpens(), unix.SYS_CHDIR) {
		calls[call] = monitorWatchWATCH_FIRST_PATH
	}
	calls[unix.SYS_OPENAT], calls[unix.SYS_OPENAT2] = monitorWatchWATCH_SECOND_PATH, monitorWatchWATCH_SECOND_PATH
	return &calls
}

// callReach says what each call can do with marked data. A call that is not
// listed, such as one from a newer kernel, is taken to give it away.
func callReach() *[callCount]taintReach {
	var calls [callCount]taintReach
	for _, call := range slices.Concat(hookedCalls(), quietCalls(), archOpens(), archSeen()) {
		calls[call] = taintReachREACH_SEEN
	}
	for call := range hiddenCalls() {
		calls[call] = taintReachREACH_HIDDEN
	}
	calls[unix.SYS_IOCTL] = taintReachREACH_IOCTL
	calls[unix.SYS_PTRACE] = taintReachREACH_PTRACE
	calls[unix.SYS_SENDFILE] = taintReachREACH_SENDFILE
	calls[unix.SYS_SETSOCKOPT] = taintReachREACH_SETSOCKOPT
	return &calls
}

// hookedCalls pass data on only through the hooks in src/taint.c.
func hookedCalls() []uint32 {
	return []uint32{
		unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_PWRITEV2, unix.SYS_COPY_FILE_RANGE,
		unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG, unix.SYS_CONNECT, unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_MKDIRAT,
		unix.SYS_UNLINKAT, unix.SYS_MMAP, unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_EXECVE, unix.SYS_EXECVEAT,
	}
}

// quietCalls give another process nothing, or no more than a number.
func quietCalls() []uint32 {
	return []uint32{
		// Files
		unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_PREADV2, unix.SYS_GETDENTS64, unix.SYS_READLINKAT,
		unix.SYS_LSEEK, unix.SYS_CLOSE, unix.SYS_CLOSE_RANGE, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_FCNTL,
		unix.SYS_FLOCK, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_STATFS, unix.SYS_FSTATFS, unix.SYS_FACCESSAT,
		unix.SYS_FACCESSAT2, unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR, unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR,
		unix.SYS_FLISTXATTR, unix.SYS_GETCWD, unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_UMASK, unix.SYS_FSYNC, unix.SYS_FDATASYNC,
		unix.SYS_FADVISE64, unix.SYS_FTRUNCATE, unix.SYS_FCHMOD, unix.SYS_FCHMODAT,
		// Sockets and waiting
		unix.SYS_SOCKET, unix.SYS_SOCKETPAIR, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG, unix.SYS_ACCEPT,
		unix.SYS_ACCEPT4, unix.SYS_SHUTDOWN, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT, unix.SYS_PPOLL,
		unix.SYS_PSELECT6, unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_EVENTFD2,
		unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_SCHED_YIELD, unix.SYS_WAIT4, unix.SYS_WAITID,
		unix.SYS_PIDFD_OPEN, unix.SYS_RESTART_SYSCALL,
		// Signals and time
		unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT,
		unix.SYS_SIGALTSTACK, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_SETITIMER,
		unix.SYS_TIMER_CREATE, unix.SYS_TIMER_SETTIME, unix.SYS_TIMER_DELETE, unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES,
		unix.SYS_GETTIMEOFDAY, unix.SYS_TIMES,
		// The process itself
		unix.SYS_BRK, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_MINCORE, unix.SYS_MLOCK,
		unix.SYS_MUNLOCK, unix.SYS_MEMBARRIER, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_PRCTL, unix.SYS_PRLIMIT64,
		unix.SYS_GETRLIMIT, unix.SYS_GETRUSAGE, unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_GETRANDOM,
		unix.SYS_UNAME, unix.SYS_SYSINFO, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_GETPARAM, unix.SYS_SCHED_GETSCHEDULER,
		unix.SYS_GETPRIORITY, unix.SYS_GETCPU, unix.SYS_CAPGET, unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETPGID,
		unix.SYS_SETPGID, unix.SYS_GETSID, unix.SYS_SETSID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID,
		unix.SYS_GETRESUID, unix.SYS_GETRESGID, unix.SYS_GETGROUPS, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETRESUID,
		unix.SYS_SETRESGID,
	}
}
