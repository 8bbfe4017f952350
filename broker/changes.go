package broker

import (
	"fmt"

	"github.com/gatehouse/gatehouse/cell/changes"
)

// reportChanges tells the caller what a copy-on-write task left. After a dry
// run it lists that, and drops it.
func (t *task) reportChanges(id string) (notices []string) {
	switch {
	case id == "" && t.plan.dryRun:
		return []string{"dry run: the task would have changed nothing"}
	case id == "":
		return nil
	case !t.plan.dryRun:
		return []string{fmt.Sprintf("the task's changes are kept apart; see them with `gatehouse changes diff %s`, then commit or abort them", id)}
	}
	set, err := changes.Open(CellsDir(t.broker.dirs), id)
	if err != nil {
		return []string{err.Error()}
	}
	list, err := set.Changes()
	for _, change := range list {
		notices = append(notices, "dry run: "+change.String())
	}
	for _, err := range []error{err, set.Abort()} {
		if err != nil {
			notices = append(notices, err.Error())
		}
	}
	return notices
}
