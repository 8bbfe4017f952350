package proto

import "slices"

// Class says how far an action reaches.
type Class string

// The classes, from the mildest up.
const (
	Local    Class = "local"    // nothing leaves
	Read     Class = "read"     // the owner's own account, and the arguments cannot choose another
	Fetch    Class = "fetch"    // the request reaches someone else
	Write    Class = "write"    // has an effect
	Purchase Class = "purchase" // spends money
)

// Classes lists every class, from the mildest up.
func Classes() []Class { return []Class{Local, Read, Fetch, Write, Purchase} }

// Valid reports whether c is one of the classes.
func (c Class) Valid() bool { return slices.Contains(Classes(), c) }

// AtLeast reports whether c reaches as far as other does.
func (c Class) AtLeast(other Class) bool {
	return slices.Index(Classes(), c) >= slices.Index(Classes(), other)
}
