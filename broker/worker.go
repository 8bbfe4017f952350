package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
)

// workerPlan is how one worker differs from another.
type workerPlan struct {
	kind     string
	spec     cell.Spec
	settings proto.Settings
	judge    *sentinel.Worker
	// connect opens the worker's ways out, which must close when ctx ends.
	connect func(ctx context.Context, c *cell.Cell) error
}

// worker is a connector running in a cell of its own.
type worker struct {
	judge *sentinel.Worker
	line  *line
	// ctx ends when the worker does, and ending it ends the worker.
	ctx  context.Context
	stop context.CancelFunc
	gone chan struct{}
}

// startWorker returns once the worker listens. It lives until ctx ends.
func (b *broker) startWorker(ctx context.Context, plan workerPlan) (_ *worker, err error) {
	output, complaints, err := captureOutput(4 << 10)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	spec := plan.spec
	spec.Command, spec.Dir, spec.Env, spec.Stderr = []string{cell.Program, "worker", plan.kind}, "/tmp", b.cellEnv(), output
	c, err := b.cells.Create(spec)
	if err != nil {
		return nil, err
	}
	w := &worker{judge: plan.judge, gone: make(chan struct{})}
	if w.line, err = b.bus.open(); err != nil {
		c.Kill()
		return nil, err
	}
	w.ctx, w.stop = context.WithCancel(ctx)
	context.AfterFunc(w.ctx, c.Kill)

	ready := make(chan struct{})
	err = errors.Join(w.listen(plan.settings, sync.OnceFunc(func() { close(ready) })), plan.connect(w.ctx, c))
	if err == nil {
		go accept(c.Doors().NATS, spawn(w.line.bridge))
		err = c.Start()
	}
	go func() {
		defer close(w.gone)
		exit := c.Wait()
		if w.ctx.Err() == nil {
			slog.Warn("a worker stopped by itself", "kind", plan.kind, "code", exit.Code, "output", complaints())
		}
		w.stop()
		w.line.close()
		plan.judge.Close(context.WithoutCancel(ctx))
	}()
	if err == nil {
		select {
		case <-ready:
			return w, nil
		case <-w.ctx.Done():
		case <-time.After(time.Minute):
		}
		err = fmt.Errorf("it did not come up; the owner can see why in %s", b.dirs.LogFile())
	}
	w.stop()
	return nil, fmt.Errorf("the %s worker cannot start: %w", plan.kind, err)
}

// listen serves the worker's requests. They can only be its own: nobody else
// is in its account.
func (w *worker) listen(settings proto.Settings, ready func()) error {
	return errors.Join(
		answer(w.line, proto.ReadySubject, func(struct{}) proto.Settings { ready(); return settings }),
		answer(w.line, proto.ProposeSubject, w.judge.Propose),
		answer(w.line, proto.SettleSubject, func(settle proto.Settle) proto.Settlement { return w.judge.Settle(w.ctx, settle) }),
		w.line.Flush(),
	)
}

func answer[Question, Answer any](l *line, subject string, decide func(Question) Answer) error {
	places := make(chan struct{}, 256)
	_, err := l.Subscribe(subject, func(msg *nats.Msg) {
		places <- struct{}{}
		go func() {
			defer func() { <-places }()
			var question Question
			var answer Answer // the zero answer allows nothing
			if json.Unmarshal(msg.Data, &question) == nil {
				answer = decide(question)
			}
			respond(msg, answer)
		}()
	})
	return err
}

// do hands a call to the worker. ctx is the calling task's.
func (w *worker) do(ctx context.Context, id string, task *sentinel.Task, tool proto.Tool, args []byte, claim string) proto.Reply {
	work, err := proto.Marshal(proto.Work{ID: id, Tool: tool.Name, Args: args})
	if err != nil {
		return failure(id, err)
	}
	call := w.judge.Begin(ctx, id, task, tool, claim)
	msg, err := w.line.RequestWithContext(w.ctx, proto.WorkSubject, work)
	var outcome proto.Outcome
	if err != nil || json.Unmarshal(msg.Data, &outcome) != nil {
		return call.Lost()
	}
	return call.Finish(outcome)
}

// workerSet starts workers when they are first needed, and again if they died.
type workerSet struct {
	mu      sync.Mutex
	running map[string]*worker
}

func (s *workerSet) get(key string, start func() (*worker, error)) (*worker, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.running[key]; w != nil && w.ctx.Err() == nil {
		return w, nil
	}
	w, err := start()
	if err != nil {
		return nil, err
	}
	if s.running == nil {
		s.running = map[string]*worker{}
	}
	s.running[key] = w
	return w, nil
}

func (s *workerSet) stopAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.running {
		w.stop()
		<-w.gone
	}
	s.running = nil
}

// captureOutput makes a pipe for a cell to write to. Once every copy of the
// file is closed, read gives the first limit bytes of what was written.
func captureOutput(limit int64) (file *os.File, read func() string, err error) {
	source, file, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	text := make(chan string, 1)
	go func() {
		defer source.Close()
		kept, _ := io.ReadAll(io.LimitReader(source, limit)) // what could be read is all there is
		if dropped, _ := io.Copy(io.Discard, source); dropped > 0 {
			kept = fmt.Appendf(kept, "\n[%d more bytes were dropped]", dropped)
		}
		text <- string(kept)
	}()
	return file, sync.OnceValue(func() string { return <-text }), nil
}
