package bpf

import "syscall"

// Kind is what an [Event] tells of.
type Kind uint32

// The kinds of event.
const (
	// Started is a program's start.
	Started = Kind(monitorKindKIND_STARTED)
	// Opened is an attempt to open or enter a path with one of the [SensitiveNames].
	Opened = Kind(monitorKindKIND_OPENED)
	// RefusedCall is a system call such as mount or bpf that failed with EPERM or ENOSYS.
	RefusedCall = Kind(monitorKindKIND_REFUSED_CALL)
	// Resumed is a held process that ran without a release, and was killed for it.
	Resumed = Kind(monitorKindKIND_RESUMED)
)

// Action is what the kernel does to a program as it starts.
type Action uint32

// The actions. The zero value lets a program run.
const (
	// Hold stops the process until [Watch.Release] or [Watch.Kill].
	Hold = Action(monitorActionACTION_HOLD)
	// Refuse kills it.
	Refuse = Action(monitorActionACTION_REFUSE)
)

// Event is something that a cell did. Its strings are made printable, and its
// paths are as the cell sees them.
type Event struct {
	Kind Kind
	// PID and Comm are as in [Flow].
	PID  uint32
	Comm string
	// Path is the executable as the kernel resolved it, which for a script is the interpreter.
	Path string
	// Given is the path that the process asked to start or to open, up to 511 bytes.
	Given string
	// Args is the first 512 bytes of a started program's arguments.
	Args []string
	// Action is what became of a start, under the rule for Program.
	Action  Action
	Program string
	// Call names a refused call.
	Call string
	// Errno is how an open or a call failed, or 0.
	Errno syscall.Errno

	program, since uint64
	thread         uint32
}

func decodeEvent(record []byte) (uint64, Event) {
	e := parse[monitorEvent](record)
	event := Event{
		Kind: Kind(e.Kind), PID: e.Pid, Comm: text(e.Comm[:]), Given: text(e.Given[:]), Action: Action(e.Action),
		Errno: syscall.Errno(e.Error), program: e.Program, since: e.Since, thread: e.Thread,
	}
	switch event.Kind {
	case Started:
		event.Path, event.Args = trailPath(e.Resolved.Names[:], e.Resolved.Size, e.Resolved.Whole), texts(e.Args[:], e.ArgsSize)
	case RefusedCall:
		event.Call = callName(e.Call)
	case Opened, Resumed:
	}
	return e.Cell, event
}
