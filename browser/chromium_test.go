package browser

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// awaitEnd returns a function that fails the test unless the process ends.
func awaitEnd(t *testing.T, pid int) func() {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		defer unix.Close(process)
		for {
			n, err := unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, int(time.Minute.Milliseconds()))
			if n == 1 {
				return
			}
			if !errors.Is(err, unix.EINTR) {
				t.Fatalf("Chromium outlived its worker (%v)", err)
			}
		}
	}
}

func TestChromiumEndsWithAKilledWorker(t *testing.T) {
	if os.Getenv("BE_THE_WORKER") != "" {
		r := newRig(t)
		r.show("<h1>Open</h1>")
		fmt.Println(r.session.chromium.Process().Pid)
		_, _ = io.ReadAll(os.Stdin) // until it is killed
		return
	}
	// Chromium's sockets need a shorter path than t.TempDir gives.
	scratch, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	worker := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), "BE_THE_WORKER=1", "TMPDIR="+scratch)
	_, inErr := worker.StdinPipe()
	output, outErr := worker.StdoutPipe()
	if err := errors.Join(inErr, outErr, worker.Start()); err != nil {
		t.Fatal(err)
	}
	var pid int
	if _, err := fmt.Fscan(output, &pid); err != nil {
		t.Errorf("the worker did not start Chromium: %v", err)
	} else {
		defer awaitEnd(t, pid)()
	}
	_ = worker.Process.Kill()
	_ = worker.Wait() // which reports the kill
}
