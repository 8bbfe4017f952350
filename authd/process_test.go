package authd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const brokerVariable = "AUTHD_TEST_BROKER"

// playBroker starts authd, prints its process id, and waits to be killed.
func playBroker(dir string) {
	c, err := Start(Options{Dir: dir})
	if err != nil {
		panic(err)
	}
	fmt.Println(c.current().cmd.Process.Pid)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func kill(t *testing.T, c *Client) {
	p := c.current()
	must(t, p.cmd.Process.Kill())
	<-p.gone
}

func TestProcessIsSealedAndDiesWithItsBroker(t *testing.T) {
	dir, err := os.MkdirTemp("", "authd")
	must(t, err)
	defer os.RemoveAll(dir)
	leakRead, leakWrite, err := os.Pipe()
	must(t, err)
	defer leakRead.Close()
	broker := exec.Command("/proc/self/exe")
	broker.Env, broker.Stderr = []string{brokerVariable + "=" + dir}, os.Stderr
	broker.ExtraFiles = []*os.File{leakWrite}
	uid := os.Getuid()
	if uid == 0 { // root's files in /proc look the same, dumpable or not
		uid = 65534
		must(t, os.Chown(dir, uid, uid))
		broker.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	_, err = broker.StdinPipe()
	must(t, err)
	out, err := broker.StdoutPipe()
	must(t, err)
	must(t, broker.Start())
	defer func() { _, _ = broker.Process.Kill(), broker.Wait() }()
	must(t, leakWrite.Close())
	var pid int
	_, err = fmt.Fscan(out, &pid)
	must(t, err)

	owner := func(pid int) int {
		var stat unix.Stat_t
		must(t, unix.Stat(fmt.Sprintf("/proc/%d/environ", pid), &stat))
		return int(stat.Uid)
	}
	// An undumpable process's files are root's, who in a user namespace appears as nobody.
	if owner(broker.Process.Pid) != uid || owner(pid) != owner(1) {
		t.Error("authd, and not its broker, should be undumpable")
	}
	if env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); len(env) > 0 || err != nil && !errors.Is(err, fs.ErrPermission) {
		t.Errorf("authd's environment is %q, %v", env, err)
	}
	if inherited, err := os.Stat(fmt.Sprintf("/proc/%d/fd/3", pid)); err == nil && inherited.Mode()&fs.ModeNamedPipe != 0 {
		t.Error("authd kept a descriptor that the broker had inherited")
	}

	handle, err := unix.PidfdOpen(pid, 0)
	must(t, err)
	defer unix.Close(handle)
	must(t, broker.Process.Kill())
	eventually(t, "authd exits", func() bool {
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, 0)
		return n == 1
	})
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestRestartsAfterACrash(t *testing.T) {
	dir := t.TempDir()
	c := start(t, Options{Dir: dir})
	put(t, c, token("A"), "one")
	kill(t, c)
	wantValue(t, c, "A", "one")

	kill(t, c)
	must(t, os.Remove(filepath.Join(dir, "vault")))
	wantError(t, revealError(t, c, "A"), "has gone") // though it was in the cache
	if !isAbsent(filepath.Join(dir, "vault")) {
		t.Error("an empty vault was made in its place")
	}
}

func TestOneBrokerAtATime(t *testing.T) {
	t.Parallel()
	options := Options{Dir: t.TempDir()}
	start(t, options)
	_, err := Start(options)
	wantError(t, err, "in use")
}
