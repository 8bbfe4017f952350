package authd

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	processName = "gatehouse-authd"
	// exitGrace lets a refresh that is under way save its new token.
	exitGrace = 2 * time.Second
)

func isAuthd() bool { return len(os.Args) == 1 && os.Args[0] == processName }

// Main serves the vault and never returns, if this process was started as authd.
// Otherwise it does nothing. Call it first in main, and in TestMain.
func Main() {
	if !isAuthd() {
		return
	}
	conn, err := net.FileConn(os.Stdin)
	if err != nil || harden() != nil {
		os.Exit(1)
	}
	serve(conn)
	os.Exit(0)
}

// harden runs before any key is read. An undumpable process leaves no core, and
// the owner's other processes can neither trace it nor read its memory.
func harden() error {
	unix.Umask(0o077)
	closeInherited()
	// Only so that ps and top show a name rather than "exe".
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0o600)
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// closeInherited drops descriptors that the broker itself was left by its caller.
// They are those not marked close-on-exec, as all of Go's own are.
func closeInherited() {
	open, _ := os.ReadDir("/proc/self/fd") // /proc is there, or this program could not have started
	for _, f := range open {
		fd, _ := strconv.Atoi(f.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > 2 && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// serve answers until the broker's end closes, as it does however the broker dies.
func serve(conn net.Conn) {
	ctx, hangUp := context.WithCancel(context.Background())
	s := &server{ctx: ctx}
	var working sync.WaitGroup
	for in := json.NewDecoder(conn); ; {
		var req request
		if in.Decode(&req) != nil {
			break
		}
		working.Go(func() {
			r, err := s.handle(req)
			r.ID, r.Err = req.ID, toRemote(err)
			_ = json.NewEncoder(conn).Encode(r) // a broken socket ends the loop
		})
	}
	hangUp()
	time.AfterFunc(exitGrace, func() { os.Exit(0) })
	working.Wait()
}
