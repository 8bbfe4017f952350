// Package ports finds ports for servers that have to be told theirs.
package ports

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"syscall"
)

var taken atomic.Int32

// Free is the address of a loopback port that stays free, and a new one each
// time. The kernel could give a port of its own choosing to the next server, so
// this one is from below that range, and from a stretch that depends on the process.
func Free() (address string, err error) {
	const first, count = 10_000, 20_000
	// A child that was forked meanwhile would go on listening until it executes.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for range 100 {
		address = fmt.Sprint("127.0.0.1:", first+(os.Getpid()*997+int(taken.Add(1)))%count)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
