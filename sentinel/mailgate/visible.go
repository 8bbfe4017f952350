package mailgate

import (
	"fmt"
	"strings"
	"unicode"
)

// visible spells out, as <U+202E>, the characters that would hide or reorder
// text in front of the owner. The joiners that scripts and emoji need stay.
func visible(text string) string {
	var shown strings.Builder
	previous := rune(0)
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		joins := (r == '\u200c' || r == '\u200d' || r == '\ufe0f') && previous > unicode.MaxASCII && previous != r
		hidden := !unicode.IsGraphic(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		if hidden && !joins && r != '\n' && r != '\t' {
			fmt.Fprintf(&shown, "<%U>", r)
		} else {
			shown.WriteRune(r)
		}
		previous = r
	}
	return shown.String()
}

// oneLine is text fit for a protocol's status line.
func oneLine(text string) string {
	return fmt.Sprintf("%.400s", visible(strings.Join(strings.Fields(text), " ")))
}
