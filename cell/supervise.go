package cell

import (
	"cmp"
	"errors"
	"time"
)

// teardownDelay lets the caller learn of a task's end, and leave, before
// clearing the cell away and making the next spare compete with that.
const teardownDelay = 2 * time.Millisecond

// supervise waits for the cell's end, publishes the result, and then clears
// away the namespaces, for which nobody needs to wait.
func (c *Cell) supervise() {
	defer c.host.busy.Done()
	code := c.awaitEnd()

	c.mu.Lock()
	c.ended = true
	c.result = c.cause
	if c.timer != nil {
		c.timer.Stop()
	}
	c.mu.Unlock()
	for _, child := range c.subTasks() {
		child.Kill()
	}
	if c.result.Code == 0 {
		c.result.Code = code
	}
	if c.result.Reason == "" && c.result.Code != 0 {
		c.result.Reason = cmp.Or(c.limitReached(), c.plan.explainGit(c.result.Code))
	}
	c.settleFiles()
	c.closeDoors()
	close(c.done)

	if c.terminal == nil { // whose reader waits for the init to let go of it
		time.Sleep(teardownDelay)
	}
	c.watching.release()
	c.plan.close()
	c.discard()
	c.bounds.Remove()
	c.parent.release(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.terminal != nil && !c.handedOut && c.cause.Code != 0 {
		_ = c.terminal.Close()
	}
}

// settleFiles deals with what the cell left in its granted folders and its output files.
func (c *Cell) settleFiles() {
	var swept, kept error
	c.result.Held, swept = c.watching.finish()
	c.result.Changes, kept = c.plan.layers.Finish()
	if err := cmp.Or(swept, kept); err != nil {
		c.result.Reason = err.Error()
	}
	if err := c.spools.finish(); err != nil {
		c.result.Code, c.result.Reason = cmp.Or(c.result.Code, 1), cmp.Or(c.result.Reason, err.Error())
	}
}

// awaitEnd returns the command's code once no process of the cell is left.
func (c *Cell) awaitEnd() int {
	select {
	case code := <-c.exit:
		return code
	case <-c.host.quit:
		c.stop()
	case <-c.gone:
	}
	select {
	case code := <-c.exit:
		return code
	default:
		return codeKilled
	}
}

// end kills the cell. The first cause that is given becomes its result.
func (c *Cell) end(code int, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause.Code == 0 && !c.ended {
		c.cause = Exit{Code: code, Reason: reason}
		c.kill()
	}
}

// adopt ties a sub-task's life to c, which may be nil.
func (c *Cell) adopt(child *Cell) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return errors.New("the parent task has ended")
	}
	if c.children == nil {
		c.children = map[*Cell]bool{}
	}
	c.children[child] = true
	return nil
}

func (c *Cell) release(child *Cell) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.children, child)
}
