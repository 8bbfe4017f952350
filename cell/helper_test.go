package cell

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/cell/changes"
	"github.com/gatehouse/gatehouse/cell/internal/cgroup"
	"github.com/gatehouse/gatehouse/cell/tty"
)

// runHelper is the main function of the programs that tests run in and around cells.
func runHelper(name string, args []string) {
	switch name {
	case "dial":
		for i := 0; i < len(args); i += 2 {
			conn, err := net.Dial(args[i], args[i+1])
			if err != nil {
				fmt.Println(errnoName(err))
				continue
			}
			fmt.Fprint(conn, "hello")
			fmt.Println("connected")
			_ = conn.Close()
		}
	case "attempt":
		for _, op := range forbiddenOperations() {
			fmt.Printf("%s: %s\n", op.name, errnoName(op.try()))
		}
	case "allocate":
		megabytes, _ := strconv.Atoi(args[0])
		fmt.Println(len(bytes.Repeat([]byte{1}, megabytes<<20)) >> 20)
	case "bound":
		_, err := cgroup.Open().Bound(nil, cgroup.Limits{Memory: 1 << 30})
		fmt.Println(err)
	case "commit":
		set, err := changes.Open(args[0], args[1])
		orExit(err)
		_, err = set.Commit(false)
		orExit(err)
	case "client":
		os.Exit(runClient(args[0], args[1], args[2]))
	case "serve":
		for _, addr := range args {
			l, err := net.Listen("tcp", addr)
			orExit(err)
			go func() {
				for {
					conn, err := l.Accept()
					orExit(err)
					fmt.Fprint(conn, addr)
					_ = conn.Close()
				}
			}()
		}
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
}

// runClient is a broker and its client in one: it runs a script in a cell, on its own streams.
func runClient(state, dir, text string) int {
	h, err := NewHost(Options{StateDir: state})
	orExit(err)
	defer h.Close()
	c, err := h.Create(script(Spec{Dir: dir, Write: []string{dir}, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}, text))
	orExit(err)
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, unix.SIGHUP)
	go func() { <-hangUp; _ = c.Signal(unix.SIGHUP) }()
	orExit(c.Start())
	if master := c.Terminal(); master != nil {
		relay, err := tty.Attach(master, os.Stdin, os.Stdout, os.Stderr)
		orExit(err)
		defer relay.Close()
		for range c.Stops() {
			relay.Suspend()
			_ = c.Signal(unix.SIGCONT)
		}
	}
	return c.Wait().Code
}

func orExit(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func errnoName(err error) string {
	var errno unix.Errno
	if err == nil || errors.As(err, &errno) && errno == 0 {
		return "ok"
	}
	if errno == 0 {
		return err.Error()
	}
	return unix.ErrnoName(errno)
}
