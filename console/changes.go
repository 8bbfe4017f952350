package console

import (
	"context"
	"errors"
	"strings"

	"github.com/gatehouse/gatehouse/cell/changes"
)

// The page gets this much of a diff, and this many of its paths.
const (
	maxDiff  = 256 << 10
	maxPaths = 2000
)

type difference struct {
	Changes []changes.Change `json:"changes"`
	Diff    string           `json:"diff"`
	// Cut says that there is more than the page is given.
	Cut bool `json:"cut"`
}

func (c *Console) listChanges(context.Context, none) ([]*changes.Set, error) {
	return changes.List(c.CellsDir)
}

func (c *Console) diff(_ context.Context, t target) (d difference, err error) {
	set, err := changes.Open(c.CellsDir, t.ID)
	if err != nil {
		return d, err
	}
	var text capped
	found, err := set.Diff(&text)
	if err != nil && !errors.Is(err, errCut) {
		return d, err
	}
	return difference{found[:min(len(found), maxPaths)], text.kept.String(), text.cut || len(found) > maxPaths}, nil
}

var errCut = errors.New("the diff is too long")

// capped takes the start of a text.
type capped struct {
	kept strings.Builder
	cut  bool
}

func (c *capped) Write(p []byte) (int, error) {
	n, _ := c.kept.Write(p[:min(len(p), maxDiff-c.kept.Len())])
	if c.cut = n < len(p); c.cut {
		return n, errCut
	}
	return n, nil
}

func (c *Console) commit(id string) error {
	set, err := changes.Open(c.CellsDir, id)
	if err == nil {
		_, err = set.Commit(false)
	}
	return err
}

func (c *Console) abort(id string) error {
	set, err := changes.Open(c.CellsDir, id)
	if err != nil {
		return err
	}
	return set.Abort()
}
