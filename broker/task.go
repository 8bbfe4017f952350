package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gatehouse/gatehouse/bpf"
	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/config"
	"github.com/gatehouse/gatehouse/sentinel/egress"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// task is a running agent: its cell, and the doors that the broker keeps for it.
type task struct {
	*sentinel.Task
	broker   *broker
	parent   *task
	plan     *plan
	cell     *cell.Cell
	startErr error
	// ctx ends when the task does.
	ctx    context.Context
	cancel context.CancelFunc
	// released is closed once the task holds nothing.
	released chan struct{}
	// thaw is set while the task is paused, under the session's pausing lock.
	thaw func()
	// agent is set under --restart, and dismissed once the owner has ended it.
	agent     string
	dismissed atomic.Bool
	delay     time.Duration

	network   *network
	oversight oversight
	// processes is nil unless the kernel follows taint for each process.
	processes *bpf.Session
	// closers are run in reverse, once the cell has ended.
	closers []func()
	toolUse
	*share
	// notify, once set, reaches the caller of `gatehouse run`.
	notify atomic.Pointer[func(string)]
}

// streams are a task's standard input, output and error.
type streams [3]*os.File

// newTask makes a task that is ready to start. Once it has returned one, the
// caller has to call finish.
func (b *broker) newTask(request *control.RunRequest, std streams, parent *task) (*task, error) {
	plan, err := b.plan(request, parent)
	if err != nil {
		return nil, err
	}
	t := &task{broker: b, parent: parent, plan: plan, released: make(chan struct{})}
	ctx, above := b.ctx, (*sentinel.Task)(nil)
	if parent == nil {
		t.share, t.agent, t.delay = newShare(), agentName(request), request.Delay
	} else {
		ctx, above, t.share = parent.ctx, parent.Task, parent.share
		if err := parent.takeSubTask(); err != nil {
			return nil, err
		}
	}
	t.ctx, t.cancel = context.WithCancel(ctx)

	plan.spec.Stdin, plan.spec.Stdout, plan.spec.Stderr = std[0], std[1], std[2]
	if t.cell, err = b.cells.Create(plan.spec); err == nil {
		t.Task, err = b.sentinel.Start(quote(request.Command), plan.rights, above)
	}
	if err == nil && parent == nil {
		t.Limit(b.upkeep.crowd.NewMeter(b.profile(t.Profile).Upkeep.Quota), t.flooded)
	}
	if err == nil {
		err = t.trackTaint(std)
	}
	if err == nil {
		t.followProcesses()
		err = t.oversee()
	}
	if err == nil {
		err = t.openDoors()
	}
	if err == nil {
		err = t.pauseAsBefore()
	}
	if err != nil {
		t.release("could not start: " + err.Error())
		return nil, err
	}
	context.AfterFunc(t.ctx, t.cell.Kill)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tasks[t.ID] = t
	return t, nil
}

func (t *task) openDoors() (err error) {
	who := egress.Cell{Task: t.Task, Secrets: t.plan.secrets, SessionSecrets: t.outermost().plan.secrets, Clean: t.provablyClean, Tell: t.tell}
	if t.network, err = t.connect(t.cell, who); err != nil {
		return err
	}
	t.onEnd(t.network.close)
	for _, port := range t.plan.published {
		if err := t.publish(port); err != nil {
			return err
		}
	}
	// Most tasks never speak NATS, and so never need an account.
	line := sync.OnceValues(t.openLine)
	doors := t.cell.Doors()
	go accept(doors.NATS, t.door(func(conn net.Conn) {
		if l, err := line(); err == nil {
			l.bridge(pacedBus{conn, t})
		}
		_ = conn.Close()
	}))
	go accept(doors.Control, t.door(func(conn net.Conn) {
		operations := control.Mux{}
		control.Run.Handle(operations, t.broker.runUnder(t))
		operations.Serve(t.ctx, conn.(*net.UnixConn), t.unreadRequests)
	}))
	return nil
}

func (t *task) outermost() *task {
	for t.parent != nil {
		t = t.parent
	}
	return t
}

func (t *task) openLine() (*line, error) {
	l, err := t.broker.bus.open()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(t.ctx, l.close)
	return l, errors.Join(t.serveCalls(l), l.Flush())
}

// start starts the command. If it cannot, finish says why.
func (t *task) start() bool {
	if t.delay > 0 {
		select {
		case <-time.After(t.delay):
		case <-t.ctx.Done():
			return false
		}
	}
	for t.AwaitResume(t.ctx) {
		t.pausing.Lock()
		paused := t.Paused() != ""
		if !paused {
			t.startErr = t.cell.Start()
		}
		t.pausing.Unlock()
		if !paused {
			return t.startErr == nil
		}
	}
	return false
}

// finish waits for the end of the task. It returns the exit code, and what the
// caller should be told.
func (t *task) finish() (code int, notices []string) {
	exit := t.cell.Wait()
	how := fmt.Sprintf("ended with exit code %d", exit.Code)
	if t.startErr != nil {
		exit.Reason = t.startErr.Error()
	}
	if exit.Reason != "" {
		how, notices = how+": "+exit.Reason, append(notices, exit.Reason)
	}
	if errors.Is(t.network.drain(t.ctx), context.DeadlineExceeded) {
		notices = append(notices, fmt.Sprintf("%s after the task's end a server had still not taken all of a TCP connection, and the rest is dropped; have the program wait for the server's answer", drainTime))
	}
	if denied := t.release(how); len(denied) > 0 {
		notices = append(notices, "denied without asking, since the task ran unattended: "+strings.Join(denied, "; "))
	}
	for _, path := range exit.Held {
		notices = append(notices, "a file that the host would run by itself appeared while the task ran; it is now "+path+", to be renamed once you have read it")
	}
	return exit.Code, append(notices, t.reportChanges(exit.Changes)...)
}

func (t *task) onEnd(closer func()) { t.closers = append(t.closers, closer) }

// release gives up all that the task holds, however far it got.
func (t *task) release(how string) (unasked []string) {
	defer close(t.released)
	t.cancel()
	if t.cell != nil {
		t.cell.Kill()
	}
	if t.parent != nil {
		<-t.subTasks
	}
	if t.Task == nil {
		return nil
	}
	defer t.Resume() // what still waits finds that the task has ended
	t.end()
	for _, closer := range slices.Backward(t.closers) {
		closer()
	}
	t.broker.mu.Lock()
	delete(t.broker.tasks, t.ID)
	t.broker.mu.Unlock()
	t.Unfold()
	return t.End(how)
}

func (b *broker) running() []*task {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.tasks), func(x, y *task) int { return x.Started.Compare(y.Started) })
}

// profile is one that has been loaded before, as it is now. After a bad edit
// that is its last good version.
func (b *broker) profile(name string) *config.Profile {
	profile, _ := b.config.Get(name)
	return profile
}

func (b *broker) basePolicy() *policy.Policy { return b.profile("").Policy }

// quote writes a command as one would type it.
func quote(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = word
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$`|&;<>()*?") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
