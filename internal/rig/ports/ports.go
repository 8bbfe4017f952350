// Package ports finds ports for servers that have to be told theirs.
package ports

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
)

var taken atomic.Int32

// Reserve listens on a loopback port that stays free once it is closed. The
// kernel could give a port of its own choosing to the next server, so this one
// is from below that range, and from a stretch that depends on the process.
func Reserve() (listener net.Listener, err error) {
	const first, count = 10_000, 20_000
	for range 100 {
		port := first + (os.Getpid()*997+int(taken.Add(1)))%count
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			break
		}
	}
	return listener, err
}

// Free is the address of such a port.
func Free() (string, error) {
	listener, err := Reserve()
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
