package cell

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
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
