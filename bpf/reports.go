package bpf

import (
	"sync"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
)

// reports carries events from the kernel's ring buffer to each cell's callback.
type reports[E any] struct {
	reader   *ringbuf.Reader
	reported *ebpf.Variable
	decode   func(record []byte) (cell uint64, event E)

	mu        sync.Mutex
	progress  sync.Cond
	delivered uint64
	stopped   bool
	cells     map[uint64]func(E)
	stray     func(uint64, E)
}

func readReports[E any](ring *ebpf.Map, reported *ebpf.Variable, decode func([]byte) (uint64, E)) (*reports[E], error) {
	reader, err := ringbuf.NewReader(ring)
	if err != nil {
		return nil, err
	}
	r := &reports[E]{reader: reader, reported: reported, decode: decode, cells: map[uint64]func(E){}}
	r.progress.L = &r.mu
	go r.run()
	return r, nil
}

func (r *reports[E]) run() {
	defer r.update(func() { r.stopped = true })
	var record ringbuf.Record
	for r.reader.ReadInto(&record) == nil {
		r.deliver(r.decode(record.RawSample))
		r.update(func() { r.delivered++ })
	}
}

func (r *reports[E]) deliver(cell uint64, event E) {
	r.mu.Lock()
	callback, added := r.cells[cell]
	stray := r.stray
	r.mu.Unlock()
	switch {
	case callback != nil:
		callback(event)
	case !added && stray != nil:
		stray(cell, event)
	}
}

func (r *reports[E]) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.progress.Broadcast()
}

func (r *reports[E]) subscribe(cell uint64, callback func(E)) {
	r.update(func() { r.cells[cell] = callback })
}

func (r *reports[E]) onStray(callback func(uint64, E)) { r.update(func() { r.stray = callback }) }

func (r *reports[E]) unsubscribe(cell uint64) {
	r.catchUp()
	r.update(func() { delete(r.cells, cell) })
}

// catchUp waits for what has been reported so far. It counts, rather than wait
// for an empty buffer, which a busy cell could put off for ever.
func (r *reports[E]) catchUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for target := count(r.reported); r.delivered < target && !r.stopped; {
		r.progress.Wait()
	}
}

func (r *reports[E]) close() error {
	r.catchUp()
	return r.reader.Close()
}

// count reads one of the programs' counters.
func count(counter *ebpf.Variable) (n uint64) {
	_ = counter.Get(&n) // fails only for a variable of another size
	return n
}

// parse reads a record as the C structure that T was generated from. It is a
// plain copy, since reflection would not keep up with a build.
func parse[T any](record []byte) *T {
	value := new(T)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value)), record)
	return value
}
