package cell

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gatehouse/gatehouse/cell/internal/guard"
)

const (
	sweepInterval = time.Second
	diskInterval  = 100 * time.Millisecond
	// restFactor keeps the regular rounds of a large tree to a small share of one core.
	restFactor = 100
	// saveTime is how long an editor may take between removing a file and writing it anew.
	saveTime = time.Second
	// maxHeld is how many names an Exit lists.
	maxHeld = 100
)

// watching looks after a cell's granted folders while the command runs.
type watching struct {
	cell    *Cell
	sweeps  bool
	watches []int
	covered map[string]bool // the names of hidden and read-only files
	disk    *diskMeter
	wake    chan struct{}
	quit    chan struct{}
	begun   atomic.Bool

	mu   sync.Mutex // held for a round
	over bool
	held []string
	// thaw is set while the cell waits for the owner to save a file, until saveBy.
	thaw   func()
	saveBy time.Time
}

func (c *Cell) watch() *watching {
	w := &watching{cell: c, wake: make(chan struct{}, 1), quit: make(chan struct{}), disk: c.plan.newDiskMeter()}
	if w.sweeps = len(c.plan.guards)+len(c.plan.renewed) > 0; w.sweeps {
		w.covered = map[string]bool{}
		for _, m := range c.plan.mounts {
			if m.guards() {
				w.covered[filepath.Base(m.Path)] = true
			}
		}
		w.watches = c.host.watcher.add(w, c.plan.watch)
	}
	return w
}

// begin is called before the command starts.
func (w *watching) begin() {
	if w.begun.Swap(true) {
		return
	}
	if w.sweeps {
		go w.repeat(sweepInterval, restFactor, w.wake, w.sweep)
	}
	if w.disk != nil {
		go w.repeat(diskInterval, restFactor/10, nil, w.checkDisk)
	}
}

// repeat runs rounds until the cell ends, and ends it if one fails.
func (w *watching) repeat(interval time.Duration, rest int, wake <-chan struct{}, round func() error) {
	for took := time.Duration(0); ; {
		select {
		case <-w.quit:
			return
		case <-wake:
		case <-time.After(max(interval, time.Duration(rest)*took)):
		}
		began := time.Now()
		if err := round(); err != nil {
			w.cell.end(codeKilled, err.Error())
			return
		}
		took = time.Since(began)
		time.Sleep(took) // however often it is woken
	}
}

func (w *watching) checkDisk() error {
	if w.disk.growth() > w.cell.limits.Disk {
		return w.cell.diskLimitError()
	}
	return nil
}

func (w *watching) sweep() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.over {
		return nil
	}
	failed, emptied := w.cell.coverAgain(w.cell.plan.renewed), false
	for _, g := range w.cell.plan.guards {
		result := w.sweepFolder(g)
		var covers []mount
		for _, c := range result.Covers {
			covers = append(covers, coverMount(c))
		}
		failed = cmp.Or(failed, result.Err, w.cell.coverAgain(covers))
		emptied = emptied || result.Emptied
	}
	if failed == nil {
		w.awaitSave(emptied)
	}
	return failed
}

// awaitSave keeps the cell frozen while a file that the owner has removed may
// come back. Nothing tells who made a file, except that the cell was not running.
func (w *watching) awaitSave(emptied bool) {
	switch patience := w.cell.host.saveTime; {
	case w.thaw == nil && emptied:
		w.thaw, w.saveBy = w.cell.Freeze(), time.Now().Add(patience)
		time.AfterFunc(patience, func() { poke(w.wake) })
	case w.thaw != nil && (!emptied || !time.Now().Before(w.saveBy)):
		for _, g := range w.cell.plan.guards {
			g.ForgetEmptied()
		}
		w.thaw()
		w.thaw = nil
	}
}

func (w *watching) sweepFolder(g *guard.Folder) guard.Result {
	result := g.Sweep()
	w.held = append(w.held, result.Held[:min(len(result.Held), maxHeld-len(w.held))]...)
	return result
}

// coverAgain restores mounts in a cell and in its sub-tasks.
func (c *Cell) coverAgain(covers []mount) error {
	if len(covers) == 0 {
		return nil
	}
	_, err := c.call(request{Cover: covers})
	if errors.Is(err, ErrEnded) {
		return nil
	}
	for _, child := range c.subTasks() {
		err = cmp.Or(err, child.coverAgain(covers))
	}
	return err
}

func (c *Cell) subTasks() []*Cell {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.children))
}

// finish does the sweep that counts, now that nothing can write any more.
func (w *watching) finish() (held []string, err error) {
	close(w.quit)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.over = true
	if !w.begun.Load() {
		return nil, nil
	}
	for _, g := range w.cell.plan.swept() {
		err = cmp.Or(err, w.sweepFolder(g).Err)
	}
	return w.held, err
}

func (w *watching) release() {
	if w != nil {
		w.cell.host.watcher.remove(w, w.watches)
	}
}
