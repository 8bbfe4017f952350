package cell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A route is the way to a file. Whoever can replace a step of it decides
// where it leads.
type route struct {
	real  string   // has no symbolic links
	links []string // the links that were followed, each by its real path
	steps []string // every folder and link on the way
}

// resolve follows a path. If a step is missing, it is the last of the
// steps, and the route tells where the file would be.
func resolve(path string) (route, error) {
	if !filepath.IsAbs(path) {
		return route{}, fmt.Errorf("%q is not an absolute path", path)
	}
	r := route{real: "/"}
	for todo := strings.Split(path, "/"); len(todo) > 0; {
		name := todo[0]
		todo = todo[1:]
		next := filepath.Join(r.real, name)
		if name == "" || name == "." || name == ".." {
			r.real = next
			continue
		}
		r.steps = append(r.steps, next)
		target, err := os.Readlink(next)
		if err != nil {
			if !errors.Is(err, unix.EINVAL) {
				r.real = filepath.Join(next, filepath.Join(todo...))
				return r, errors.Unwrap(err)
			}
			r.real = next
			continue
		}
		if r.links = append(r.links, next); len(r.links) > 40 {
			return route{}, unix.ELOOP
		}
		if filepath.IsAbs(target) {
			r.real = "/"
		}
		todo = append(strings.Split(target, "/"), todo...)
	}
	return r, nil
}
