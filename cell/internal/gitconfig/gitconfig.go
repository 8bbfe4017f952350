// Package gitconfig reads the plain form of git's configuration files.
//
// It judges files that an agent wrote, so it does not try to agree with git on
// every corner of the syntax: it reports that a file is not plain, and callers
// treat such a file as unsafe.
package gitconfig

import (
	"fmt"
	"strings"
)

// A Setting is one key and its value. Section and Name are in lower case.
type Setting struct{ Section, Subsection, Name, Value string }

// Key is the setting's name without its subsection.
func (s Setting) Key() string { return s.Section + "." + s.Name }

// Parse returns the settings on plain lines, and whether all lines were plain.
func Parse(text string) (settings []Setting, plain bool) {
	var at Setting
	plain = true
	for line := range strings.Lines(text) {
		line = strings.Trim(line, " \t\r\n")
		var ok bool
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
			continue
		case line[0] == '[':
			at, ok = parseHeader(line)
		default:
			var s Setting
			if s, ok = parseSetting(at, line); ok {
				settings = append(settings, s)
			}
		}
		plain = plain && ok
	}
	return settings, plain
}

func parseHeader(line string) (Setting, bool) {
	inner, closed := strings.CutSuffix(line[1:], "]")
	section, sub, hasSub := strings.Cut(inner, " ")
	sub, quoted := unquote(sub)
	if !closed || !isName(section) || hasSub && !quoted || !isText(sub) {
		return Setting{}, false
	}
	return Setting{Section: strings.ToLower(section), Subsection: sub}, true
}

func parseSetting(at Setting, line string) (Setting, bool) {
	name, value, hasValue := strings.Cut(line, "=")
	name = strings.Trim(name, " \t")
	value, quoted := unquote(strings.Trim(value, " \t"))
	if !hasValue {
		value = "true"
	}
	at.Name, at.Value = strings.ToLower(name), value
	return at, at.Section != "" && isName(name) && isText(value) && (quoted || !strings.ContainsAny(value, "#;"))
}

func unquote(s string) (string, bool) {
	if len(s) >= 2 && s[0] == '"' && s[len(s)-1] == '"' {
		return s[1 : len(s)-1], true
	}
	return s, false
}

func isName(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-") == ""
}

func isText(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' })
}

// Format writes settings that Parse returned.
func Format(settings []Setting) string {
	var text strings.Builder
	for _, s := range settings {
		header := s.Section
		if s.Subsection != "" {
			header += ` "` + s.Subsection + `"`
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", header, s.Name, s.Value)
	}
	return text.String()
}

// Get returns the last value of a key.
func Get(settings []Setting, key string) (value string) {
	for _, s := range settings {
		if s.Key() == key {
			value = s.Value
		}
	}
	return value
}
