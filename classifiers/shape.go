package classifiers

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// shape is what an item looks like, before its context is considered.
type shape uint8

const (
	nothing shape = iota
	link
	linkNote
	codeNote
	ref // of an element in a browser's tree, such as e123

	// The shapes that a code may have.
	digits  // 4 to 8, perhaps in groups
	mixed   // letters and digits
	letters // which spell no word
	wordy   // could as well be a word or a name
	long    // could as well be a hash or an identifier
)

const (
	maxGroup = 6   // characters in one group of a code
	maxCode  = 256 // characters in all
)

// shapeAt classifies the word s[i:end]. It returns a later end if the word starts a group or a figure.
func shapeAt(s string, i, end int) (shape, int) {
	if isRef(s[i:end]) {
		return ref, end
	}
	if skip(s, i, isDigit) == end && (at(s, end) != '-' || !isUpper(at(s, end+1)) || end-i > 4) {
		return numberAt(s, i, end)
	}
	if skip(s, i+1, isLower) == end && end-i > 1 && !mayStandOut(s, i) {
		return nothing, end // most words end here
	}
	if at(s, end) == '-' && isDigit(at(s, end+1)) && end-i <= 2 && skip(s, end+1, isDigit) >= end+6 {
		return nothing, end // the G of G-123456
	}
	wordEnd := end
	end, even := groupsEnd(s, i, end)
	shape := classify(s[i:end], even)
	if shape == nothing || inAddress(s, i, end) || inIdentifier(s, i, end) ||
		skip(s, i+1, isLower) == wordEnd && shape != mixed && shape != long && !endsClause(s, end) {
		return nothing, wordEnd
	}
	return shape, end
}

func isRef(word string) bool {
	if word[0] == 'f' && isDigit(at(word, 1)) { // in a frame
		word = word[skip(word, 1, isDigit):]
	}
	return len(word) > 1 && len(word) < 7 && word[0] == 'e' && skip(word, 1, isDigit) == len(word)
}

// mayStandOut reports whether a word in lower case at s[i] is where only a value would be.
func mayStandOut(s string, i int) bool {
	before := at(s, i-1)
	return before != ' ' || at(s, i-2) == ':' || at(s, i-2) == 's' && at(s, i-3) == 'i' && at(s, i-4) == ' '
}

func endsClause(s string, end int) bool {
	next := at(s, end)
	return isBreak(next) || oneOf(next, `.*"`) && isBlank(at(s, end+1)) || next == '*'
}

func inIdentifier(s string, i, end int) bool {
	return at(s, i-1) == '_' && isAlnum(at(s, i-2)) || at(s, end) == '_' && isAlnum(at(s, end+1)) || at(s, end) == '(' && !isDigit(s[end-1])
}

// groupsEnd follows hyphens, and spaces between short groups of one size. even says that there are several groups, of one size.
func groupsEnd(s string, i, end int) (_ int, even bool) {
	size, groups := end-i, 1
	for even = true; groups < 12; groups++ {
		gap, next := at(s, end), wordEnd(s, min(end+1, len(s)))
		if next <= end+1 {
			break
		}
		sameSize := next-end-1 == size
		spaced := sameSize && even && (gap == ' ' && size <= 4 || isBlank(gap) && size == 1) && !hasLower(s[i:next])
		if gap != '-' && !spaced {
			break
		}
		end, even = next, even && sameSize
	}
	return end, even && groups > 1
}

// looksGrouped reports whether the word s[i:end], which may spell a cue by chance, is more likely the start of a code.
func looksGrouped(s string, i, end int) bool {
	if isDigit(s[end-1]) && end-i > 4 {
		return true
	}
	if at(s, end) != '-' || !isUpper(s[end-1]) {
		return false
	}
	last, even := groupsEnd(s, i, end)
	return even && !pronounceable(s[end+1:last])
}

func hasLower(s string) bool { return skip(s, 0, func(b byte) bool { return !isLower(b) }) < len(s) }

// compact drops what stands between the groups of a code.
func compact(code string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && !isAlnum(byte(r)) {
			return -1
		}
		return r
	}, code)
}

func classify(code string, evenGroups bool) shape {
	if len(code) < 4 || len(code) > maxCode {
		return nothing
	}
	m := measure(code)
	size := m.digits + m.upper + m.lower
	switch {
	case size < 4 || m.foreign:
		return nothing
	case size > 12 && (!evenGroups || size > 24):
		if m.digits == 0 && m.caseChanges < 3 {
			return wordy
		}
		return long
	case m.digits > 0 && (m.lower == 0 || m.kindChanges > 1 || evenGroups):
		return mixed
	case m.digits == 0 && (m.caseChanges > 1 || !pronounceable(code) || evenGroups && m.lower == 0 && !strings.Contains(code, " ")):
		return letters
	}
	return wordy
}

// makeup counts the characters of a word, and how often their sort changes.
type makeup struct {
	digits, upper, lower int
	kindChanges          int // between a letter and a digit
	caseChanges          int // from lower to upper case
	foreign              bool
}

func measure(word string) (m makeup) {
	for i := range len(word) {
		b, previous := word[i], at(word, i-1)
		switch {
		case isDigit(b):
			m.digits++
		case isUpper(b):
			m.upper++
		case isLower(b):
			m.lower++
		}
		if isAlnum(b) && isAlnum(previous) && isDigit(b) != isDigit(previous) {
			m.kindChanges++
		}
		if isUpper(b) && isLower(previous) {
			m.caseChanges++
		}
		m.foreign = m.foreign || b >= utf8.RuneSelf
	}
	return m
}

// pronounceable is false for letters with no vowel or with five consonants in a row.
func pronounceable(word string) bool {
	run, vowels := 0, 0
	for i := range len(word) {
		switch {
		case oneOf(word[i]|0x20, "aeiouy"):
			run, vowels = 0, vowels+1
		case !isLetter(word[i]):
			run = 0
		default:
			if run++; run == 5 {
				return false
			}
		}
	}
	return vowels > 0
}

// numberAt classifies the digits s[i:end] together with the groups that follow them.
func numberAt(s string, i, end int) (shape, int) {
	size, count, even := end-i, end-i, true
	for isDigit(at(s, end+1)) {
		gap, next := s[end], skip(s, end+1, isDigit)
		group := next - end - 1
		if oneOf(gap, ".,:/") && (size < 4 || gap == '/' || group == 2 || gap == '.' && at(s, next) < utf8.RuneSelf) {
			// An amount, a date, a time or a version.
			return nothing, skip(s, end, func(b byte) bool { return isDigit(b) || oneOf(b, ",:/-") })
		}
		if letterSize(s, next) > 0 && count == size && group < size && (gap == '-' || gap == ' ' && !hasLower(s[i:wordEnd(s, next)]) && wordEnd(s, next)-end-1 == size) {
			end, even = groupsEnd(s, i, end)
			return classify(s[i:end], even), end
		}
		joined := gap == '-' || gap == ' ' && size < 5 && (count < 4 || group >= size) || isBreak(gap) && size == 1 && group == 1
		if !joined || letterSize(s, next) > 0 {
			break
		}
		end, count, even = next, count+group, even && group == size
	}
	switch {
	case count < 4 && even && count == size:
		if last, even := groupsEnd(s, i, end); even {
			return classify(s[i:last], true), last
		}
		return nothing, end
	case count < 4 || count > 16 || isAmount(s, i, end) || at(s, i-1) == '+' || at(s, end) == '@' || inIdentifier(s, i, end) ||
		at(s, i-1) == '.' && isDigit(at(s, i-2)) || at(s, i-1) == '*' && at(s, end) != '*':
		return nothing, end
	case !even && count > 7:
		return nothing, end // a phone number or a date
	case !even || count > 8:
		return long, end
	}
	return digits, end
}

// isAmount reports whether s[i:end] has a currency's sign or a percent sign beside it.
func isAmount(s string, i, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(s[:i], " "))
	after, size := utf8.DecodeRuneInString(strings.TrimPrefix(s[end:], " "))
	return unicode.Is(unicode.Sc, before) || at(s, end) == '%' ||
		unicode.Is(unicode.Sc, after) && !isDigit(at(s, end+size)) && !isDigit(at(s, end+size+1))
}
