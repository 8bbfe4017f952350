package tty

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// StopJob stops this process and the rest of its job, such as the make that
// started it, and returns when the job is resumed. Where no shell could resume
// it, the kernel discards the signal and StopJob returns at once. It needs no
// Relay, so it also serves a client without a terminal.
func StopJob() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The client catches SIGTSTP to pass it on, and os/signal cannot bring the
	// default action back, so the kernel is asked directly.
	var caught action
	setAction(&action{handler: ignore}, &caught)
	defer setAction(&caught, nil)
	_ = unix.Kill(0, unix.SIGTSTP)
	// A thread that signals itself stops before the call returns.
	setAction(&action{}, nil)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGTSTP)
}

// action is the kernel's struct sigaction. Its zero value is the default action.
type action struct {
	handler, flags, restorer uintptr
	mask                     uint64
}

const ignore = 1 // SIG_IGN

func setAction(next, previous *action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(previous)), unsafe.Sizeof(next.mask), 0, 0)
}
