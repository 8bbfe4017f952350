package cell

import (
	"bytes"
	"encoding/binary"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/cell/internal/guard"
)

// A watcher wakes a cell's sweeper when a notable name comes or goes. It only
// hastens the next sweep, so it may fail: then it is nil, or misses a folder.
// A Host has one, because a user gets few inotify instances.
type watcher struct {
	file *os.File
	fd   int

	mu       sync.Mutex
	watchers map[int]map[*watching]bool // by watch descriptor
}

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	w := &watcher{file: os.NewFile(uintptr(fd), "inotify"), fd: fd, watchers: map[int]map[*watching]bool{}}
	go w.listen()
	return w
}

func (w *watcher) close() {
	if w != nil {
		_ = w.file.Close()
	}
}

func (w *watcher) add(who *watching, dirs []string) (watches []int) {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, dir := range dirs {
		const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_CLOSE_WRITE
		watch, err := unix.InotifyAddWatch(w.fd, dir, events|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
		if err != nil {
			continue
		}
		if w.watchers[watch] == nil {
			w.watchers[watch] = map[*watching]bool{}
		}
		w.watchers[watch][who] = true
		watches = append(watches, watch)
	}
	return watches
}

func (w *watcher) remove(who *watching, watches []int) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, watch := range watches {
		if delete(w.watchers[watch], who); len(w.watchers[watch]) == 0 {
			delete(w.watchers, watch)
			_, _ = unix.InotifyRmWatch(w.fd, uint32(watch))
		}
	}
}

func (w *watcher) listen() {
	buffer := make([]byte, 16<<10)
	for {
		n, err := w.file.Read(buffer)
		if err != nil {
			return
		}
		w.mu.Lock()
		for rest := buffer[:n]; len(rest) > 0; {
			watch := int(int32(binary.NativeEndian.Uint32(rest)))
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[unix.SizeofInotifyEvent-4:])
			name := string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00"))
			w.wake(watch, name)
			rest = rest[end:]
		}
		w.mu.Unlock()
	}
}

// overflowed is the watch of the event by which the kernel says that it has dropped others.
const overflowed = -1

func (w *watcher) wake(watch int, name string) {
	if watch == overflowed {
		for _, all := range w.watchers {
			for who := range all {
				poke(who.wake)
			}
		}
	}
	for who := range w.watchers[watch] {
		if guard.Notable(name, unix.DT_REG) || who.covered[name] {
			poke(who.wake)
		}
	}
}
