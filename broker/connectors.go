package broker

import (
	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/internal/home"
)

// shelf is the tools, and the workers that all tasks share.
type shelf struct {
	tools *toolbox
	mail  workerSet
}

// openShelf comes before the configuration is read, since rules name tools.
func openShelf(home.Dirs) (*shelf, error) { return &shelf{tools: newToolbox()}, nil }

func (s *shelf) close() error {
	s.mail.stopAll()
	return nil
}

// handleConnectors offers the owner's operations on accounts and connectors.
func (b *broker) handleConnectors(mux control.Mux) {
	control.AddMail.Handle(mux, b.connectMail)
	control.AddStripe.Handle(mux, b.connectStripe)
}

// toolUse is what a task's calls have started.
type toolUse struct {
	calls   calls
	workers workerSet
}

func (u *toolUse) end() { u.workers.stopAll() }

func (t *task) workerFor(kind string, args []byte) (*worker, error) {
	if kind == mailWorker {
		return t.broker.mailWorkerFor(args)
	}
	return t.workers.get(kind, t.startBrowser)
}
