package cell

import (
	"os"
	"strconv"
	"testing"
)

func TestLostEventsWakeEverySweep(t *testing.T) {
	queue, err := strconv.Atoi(sysctl("fs.inotify.max_queued_events"))
	must(t, err)
	h, busy := newHost(t, Options{}), project(t, "touch 0").Dir
	quiet := &watching{cell: &Cell{host: h}, wake: make(chan struct{}, 1)}
	h.watcher.add(quiet, []string{t.TempDir()})
	h.watcher.add(&watching{cell: quiet.cell}, []string{busy})

	h.watcher.mu.Lock() // the watcher stops after one read
	for i := 0; i < queue && err == nil; i++ {
		err = os.Rename(busy+"/"+strconv.Itoa(i%2), busy+"/"+strconv.Itoa(1-i%2)) // two events
	}
	h.watcher.mu.Unlock()
	must(t, err)
	eventually(t, "the quiet folder's sweep is woken", func() bool { return len(quiet.wake) > 0 })
}
