package broker

import (
	"errors"
	"fmt"
	"net"

	"github.com/gatehouse/gatehouse/bpf"
)

// followProcesses has the kernel follow private files from process to process,
// under taint = "process". Without that kernel, or after any failure here, no
// process is provably clean, and each has its task's mark.
func (t *task) followProcesses() {
	if t.parent != nil {
		t.processes = t.parent.processes
	} else if t.plan.perProcess && len(t.cell.Private()) > 0 && !t.cell.GVisor() {
		t.processes = t.newProcessSession()
	}
	if t.processes == nil {
		return
	}
	errs := []error{t.processes.Add(t.cell.CgroupID())}
	for _, path := range t.cell.Private() {
		errs = append(errs, t.processes.AddPrivate(fmt.Sprintf("/proc/%d/root%s", t.cell.InitPID(), path)))
	}
	for _, door := range t.cell.Doors().TCP {
		errs = append(errs, t.processes.AddDoor(door))
	}
	if err := errors.Join(errs...); err != nil {
		t.noteKernel("the kernel", "cannot follow this task's processes: "+err.Error())
	}
}

func (t *task) newProcessSession() *bpf.Session {
	tracker, err := t.broker.kernel.taint.acquire()
	var session *bpf.Session
	if err == nil {
		t.onEnd(t.broker.kernel.taint.release)
		session, err = tracker.NewSession(func(r bpf.Reading) { t.noteKernel(describeProcess(r.Comm, r.PID), "read "+r.Path) })
	}
	if err != nil {
		t.plan.notices = append(t.plan.notices, "taint is tracked for the whole task, since "+err.Error())
		return nil
	}
	t.onEnd(func() { _ = session.Close() }) // its cgroups are going too
	return session
}

// provablyClean is the proxy's question about a connection.
func (t *task) provablyClean(conn net.Conn) bool {
	return t.processes != nil && t.processes.Clean(conn)
}
