package bpf

import "golang.org/x/sys/unix"

// The calls that this architecture has besides their newer forms.

func archOpens() []uint32 { return []uint32{unix.SYS_OPEN, unix.SYS_CREAT} }

func archSeen() []uint32 {
	return []uint32{
		unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_UNLINK, unix.SYS_STAT, unix.SYS_LSTAT,
		unix.SYS_ACCESS, unix.SYS_READLINK, unix.SYS_GETDENTS, unix.SYS_CHMOD, unix.SYS_DUP2, unix.SYS_PIPE, unix.SYS_POLL,
		unix.SYS_SELECT, unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_WAIT, unix.SYS_EVENTFD, unix.SYS_PAUSE, unix.SYS_ALARM, unix.SYS_TIME,
		unix.SYS_GETPGRP, unix.SYS_ARCH_PRCTL,
	}
}
