package audit

import (
	"slices"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/store"
)

func TestReadLaterGivesAllThatIsLeftAndSaysIfThatIsNotAll(t *testing.T) {
	for name, c := range map[string]struct {
		// meanwhile comes between the backup and the last record, and gives the state that is replaced.
		meanwhile func(backedUp *rig) *rig
		whole     bool
	}{
		"untouched": {func(r *rig) *rig { return r }, true},
		"pruned":    {func(r *rig) *rig { r.add(2); must(t, r.Prune(t.Context(), time.Now())); return r }, false},
		"damaged": {func(r *rig) *rig {
			r.add(1)
			must(t, r.flush())
			must(t, r.db.Exec("UPDATE audit SET record = 'torn' WHERE seq = 4"))
			return r
		}, false},
		"another history": {func(*rig) *rig { other := newRig(t); other.add(3); return other }, false},
	} {
		r := newRig(t)
		r.add(3)
		_, head, err := r.Head()
		must(t, err)
		former := c.meanwhile(r)
		must(t, former.Append(Record{Event: Owner, Entry: "REMOVED"}, store.Synced))
		var entries []string
		err = r.ReadLater(t.Context(), former.db, head, func(record Record) { entries = append(entries, record.Entry) })
		if !slices.Contains(entries, "REMOVED") || (err == nil) != c.whole {
			t.Errorf("%s: visited %q (%v)", name, entries, err)
		}
	}
}
