// Package paths compares clean paths, without looking at the disk.
package paths

import (
	"slices"
	"strings"
)

// Within reports whether path is dir or lies below it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// Overlaps reports whether path holds, or is within, one of others.
func Overlaps(path string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return Within(path, other) || Within(other, path) })
}
