package authd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"syscall"
	"time"
)

const commandLimit = time.Minute

// runCommand reads a secret from a program. Its errors say how the program
// ended and never what it printed, on either stream.
func runCommand(ctx context.Context, options Options, argv []string) ([]byte, error) {
	limit := min(cmp.Or(options.CommandLimit, commandLimit), commandLimit)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	out := cappedBuffer{overflow: cancel}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout = "/", commandEnv(options), &out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // it may leave an agent running that holds the pipe
	err := cmd.Run()

	value := bytes.TrimRight(out.data, "\r\n")
	var missing *fs.PathError
	switch {
	case len(out.data) > maxSize:
		return nil, errors.New("its command printed more than 64 KiB; make it print only the secret")
	case ctx.Err() != nil:
		return nil, fmt.Errorf("its command did not finish in %v; unlock your password manager and try again", limit)
	case errors.As(err, &missing):
		return nil, fmt.Errorf("its command cannot be run (%w); check the program's path", missing.Err)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("its command failed (%w); run it yourself to see why", err)
	case len(value) == 0:
		return nil, errors.New("its command printed nothing; make it print the secret")
	case bytes.ContainsAny(value, "\r\n"):
		// Notes under a password would otherwise be sent along with it.
		return nil, errors.New("its command printed several lines; make it print only the secret")
	}
	return value, nil
}

// commandEnv is the least with which password managers find their data and agents.
func commandEnv(options Options) []string {
	env := []string{
		"PATH=/usr/local/bin:/usr/bin:/bin",
		fmt.Sprintf("XDG_RUNTIME_DIR=/run/user/%d", os.Getuid()),
		"DBUS_SESSION_BUS_ADDRESS=" + options.sessionBus(),
	}
	home := options.Home
	if owner, err := user.Current(); err == nil {
		env, home = append(env, "USER="+owner.Username), cmp.Or(home, owner.HomeDir)
	}
	return append(env, "HOME="+home)
}

type cappedBuffer struct {
	data     []byte
	overflow func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.data = append(b.data, p...); len(b.data) > maxSize {
		b.overflow()
		return 0, syscall.EFBIG
	}
	return len(p), nil
}
