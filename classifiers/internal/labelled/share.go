package labelled

import "fmt"

// Share is so many out of so many.
type Share struct{ part, whole int }

// Count adds one to the whole, and to the part if it is a hit.
func (s *Share) Count(hit bool) {
	if s.whole++; hit {
		s.part++
	}
}

func (s Share) String() string {
	if s.whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d (%.1f%%)", s.part, s.whole, 100*float64(s.part)/float64(s.whole))
}
