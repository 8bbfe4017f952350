package broker

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/internal/home"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/egress"
)

// shelf is the tools, and the workers that all tasks share.
type shelf struct {
	tools *toolbox
	mail  workerSet
	// pluginDir has each plugin's record, files and log. pinning is held while one changes.
	pluginDir string
	pinning   sync.Mutex
}

// openShelf comes before the configuration is read, since rules name tools.
func openShelf(dirs home.Dirs) (*shelf, error) {
	s := &shelf{tools: newToolbox(), pluginDir: filepath.Join(dirs.State, "connectors")}
	return s, s.loadPlugins()
}

func (s *shelf) close() error {
	s.mail.stopAll()
	return nil
}

// handleConnectors offers the owner's operations on accounts and connectors.
func (b *broker) handleConnectors(mux control.Mux) {
	control.AddMail.Handle(mux, b.connectMail)
	control.AddCalendar.Handle(mux, b.connectCalendar)
	control.InspectPlugin.Handle(mux, b.inspectPlugin)
	control.AddPlugin.Handle(mux, b.addPlugin)
	control.PluginLog.Handle(mux, b.readPluginLog)
	list(mux, control.Plugins, b.listPlugins)
	do(mux, control.RemovePlugin, b.removePlugin)
	do(mux, control.ClassTools, b.classTools)
}

// toolUse is what a task's calls have started.
type toolUse struct {
	calls   calls
	workers workerSet
	// locker is used only in an outermost task, for its whole session.
	locker sentinel.Locker
}

func (u *toolUse) end() { u.workers.stopAll() }

// workerFor starts a worker if need be. But for mail, each task has workers of
// its own, so that none can carry what one task has read to another.
func (t *task) workerFor(tool tool, args []byte) (*worker, error) {
	switch {
	case tool.plugin != nil:
		return t.workers.get(tool.worker, func() (*worker, error) { return t.startPlugin(tool.plugin) })
	case tool.worker == mailWorker:
		return t.broker.mailWorkerFor(args)
	case tool.worker == calendarWorker:
		return t.calendarWorkerFor(args)
	}
	return t.workers.get(tool.worker, t.startBrowser)
}

// underTickets gives a connector's cell the proxy, for those requests alone that
// its tickets cover.
func (t *task) underTickets(judge *sentinel.Worker, tools []proto.Tool, secrets []string) func(context.Context, *cell.Cell) error {
	return func(ctx context.Context, c *cell.Cell) error {
		n, err := t.connect(c, egress.Cell{Task: t.Task, Worker: judge, Secrets: secrets, SessionSecrets: t.outermost().plan.secrets})
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, n.close)
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, tool := range tools {
			for _, entry := range tool.Requests {
				if rule, _ := sentinel.RequestRule(entry); rule.Host.Port != 0 {
					n.open(rule.Host.Port)
				}
			}
		}
		return nil
	}
}
