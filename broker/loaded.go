package broker

import (
	"fmt"
	"sync"
	"time"
)

// unloadAfter is how long eBPF programs that no task uses stay loaded.
const unloadAfter = 10 * time.Second

// tracer is a set of eBPF programs that cost every process of the machine a
// little on each system call.
type tracer interface {
	Lost() uint64
	Close() error
}

// whileUsed keeps a tracer loaded only while tasks need it.
type whileUsed[T tracer] struct {
	name string
	load func() (T, error)

	mu       sync.Mutex
	tracer   T
	loaded   bool
	refusal  error // the kernel is not asked twice
	users    int
	lastUsed time.Time
	lost     uint64
}

func (w *whileUsed[T]) acquire() (T, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.loaded && w.refusal == nil {
		w.tracer, w.refusal = w.load()
		w.loaded, w.lost = w.refusal == nil, 0
	}
	if w.loaded {
		w.users++
	}
	return w.tracer, w.refusal
}

func (w *whileUsed[T]) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.users, w.lastUsed = w.users-1, time.Now()
}

// probe says why the tracer cannot be loaded, if it cannot.
func (w *whileUsed[T]) probe() error {
	_, err := w.acquire()
	if err == nil {
		w.release()
	}
	return err
}

// tend unloads a tracer that has been idle for long enough. It returns a note
// for the log if events have been lost since the last time.
func (w *whileUsed[T]) tend(idle time.Duration) (note string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.loaded {
		return ""
	}
	note = noteLost(w.name, w.tracer.Lost(), &w.lost)
	if w.users == 0 && time.Since(w.lastUsed) >= idle {
		_ = w.tracer.Close() // the programs go with their descriptors
		w.loaded = false
	}
	return note
}

// noteLost words the growth of a count of lost events, if it has grown.
func noteLost(name string, lost uint64, noted *uint64) (note string) {
	if lost > *noted {
		note, *noted = fmt.Sprintf("%d events of %s came too fast, and were lost", lost-*noted, name), lost
	}
	return note
}
