package chars

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Entity reads the HTML character reference, or else the ampersand, that starts s.
func Entity(s string) (r rune, size int) {
	if end := strings.IndexAny(s[1:min(len(s), 25)], ";& ") + 1; s[end] == ';' {
		text := html.UnescapeString(s[:end+1])
		if r, size := utf8.DecodeRuneInString(text); size == len(text) {
			return r, end + 1
		}
	}
	return '&', 1
}

// Escape reads the JSON escape, or else the backslash, that starts s.
func Escape(s string) (r rune, size int) {
	if len(s) < 2 {
		return '\\', 1
	}
	if i := strings.IndexByte(`nrt/"\`, s[1]); i >= 0 {
		return rune("\n\r\t/\"\\"[i]), 2
	}
	if s[1] == 'u' && len(s) >= 6 {
		if code, err := strconv.ParseUint(s[2:6], 16, 16); err == nil {
			if code == '&' && strings.HasPrefix(s[6:], "amp;") {
				return '&', 10
			}
			return rune(code), 6
		}
	}
	return '\\', 1
}

// Percent reads the percent-encoded byte that starts s, if there is one.
func Percent[T string | []byte](s T) (b byte, ok bool) {
	if len(s) < 3 || s[0] != '%' {
		return 0, false
	}
	const digits = "0123456789abcdef"
	high, low := strings.IndexByte(digits, s[1]|0x20), strings.IndexByte(digits, s[2]|0x20)
	return byte(high<<4 | low), high >= 0 && low >= 0 && s[1] >= '0' && s[2] >= '0'
}
