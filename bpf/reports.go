package bpf

import (
	"encoding/binary"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
)

// reports carries refusals from the kernel's ring buffer to each cell's callback.
type reports struct {
	reader   *ringbuf.Reader
	reported *ebpf.Variable

	mu        sync.Mutex
	progress  sync.Cond
	delivered uint64
	stopped   bool
	cells     map[uint64]func(Refusal)
	stray     func(uint64, Refusal)
}

func readReports(ring *ebpf.Map, reported *ebpf.Variable) (*reports, error) {
	reader, err := ringbuf.NewReader(ring)
	if err != nil {
		return nil, err
	}
	r := &reports{reader: reader, reported: reported, cells: map[uint64]func(Refusal){}}
	r.progress.L = &r.mu
	go r.run()
	return r, nil
}

func (r *reports) run() {
	defer r.update(func() { r.stopped = true })
	var record ringbuf.Record
	for r.reader.ReadInto(&record) == nil {
		var flow egressFlow
		if _, err := binary.Decode(record.RawSample, binary.NativeEndian, &flow); err == nil {
			r.deliver(flow.Cell, flow.refusal())
		}
		r.update(func() { r.delivered++ })
	}
}

func (r *reports) deliver(cell uint64, refusal Refusal) {
	r.mu.Lock()
	refused, added := r.cells[cell]
	stray := r.stray
	r.mu.Unlock()
	switch {
	case refused != nil:
		refused(refusal)
	case !added && stray != nil:
		stray(cell, refusal)
	}
}

func (r *reports) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.progress.Broadcast()
}

func (r *reports) subscribe(cell uint64, refused func(Refusal)) {
	r.update(func() { r.cells[cell] = refused })
}

func (r *reports) onStray(refused func(uint64, Refusal)) { r.update(func() { r.stray = refused }) }

func (r *reports) unsubscribe(cell uint64) {
	r.catchUp()
	r.update(func() { delete(r.cells, cell) })
}

// catchUp waits for what has been reported so far. It counts, rather than wait
// for an empty buffer, which a busy cell could put off for ever.
func (r *reports) catchUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for target := count(r.reported); r.delivered < target && !r.stopped; {
		r.progress.Wait()
	}
}

func (r *reports) close() error {
	r.catchUp()
	return r.reader.Close()
}

// count reads one of the programs' counters.
func count(counter *ebpf.Variable) (n uint64) {
	_ = counter.Get(&n) // fails only for a variable of another size
	return n
}
