package broker

import (
	"encoding/json"
	"slices"

	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/browser"
	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/connectors/mail"
	"github.com/gatehouse/gatehouse/internal/schema"
	"github.com/gatehouse/gatehouse/proto"
)

// The kinds of worker.
const (
	mailWorker    = "mail"
	browserWorker = "browser"
)

// Connector is the code of a kind of worker, or nil if there is no such kind.
func Connector(kind string) *connectors.Connector {
	switch kind {
	case mailWorker:
		return mail.Connector()
	case browserWorker:
		return browser.Connector()
	}
	return nil
}

// The tools that the broker serves itself.
const (
	toolsList  = "tools.list"
	actionWait = "action.wait"
	taskRun    = "task.run"
)

type waitArgs struct {
	ID string `json:"id" jsonschema:"the id of the pending reply"`
}

type runArgs struct {
	Command []string `json:"command" jsonschema:"the program and its arguments"`
	Stdin   string   `json:"stdin,omitempty"`
	control.RunFlags
}

// tool is a tool and the kind of worker that serves it, if any.
type tool struct {
	proto.Tool
	worker string
}

// toolbox is every tool that exists.
type toolbox struct {
	all  []tool
	wait schema.Arguments[waitArgs]
	run  schema.Arguments[runArgs]
}

func newToolbox() *toolbox {
	box := &toolbox{wait: schema.For[waitArgs](actionWait), run: schema.For[runArgs](taskRun)}
	own := func(name, description string, schema json.RawMessage) {
		box.all = append(box.all, tool{Tool: proto.Tool{Name: name, Description: description, Class: proto.Local, Schema: schema}})
	}
	own(toolsList, "List the tools that this task may call.", schema.For[struct{}](toolsList).JSON())
	own(actionWait, "Wait for the reply of a call that was pending.", box.wait.JSON())
	own(taskRun, "Run a command as a sub-task, with this task's rights or fewer, and return its output.", box.run.JSON())
	for _, kind := range []string{mailWorker, browserWorker} {
		for _, offered := range Connector(kind).Manifest().Tools {
			box.all = append(box.all, tool{offered, kind})
		}
	}
	return box
}

func (box *toolbox) names() (names []string) {
	for _, t := range box.all {
		names = append(names, t.Name)
	}
	return names
}

func (box *toolbox) find(name string) (tool, bool) {
	i := slices.IndexFunc(box.all, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return tool{}, false
	}
	return box.all[i], true
}
