// Package secret has the one type in which real credentials are held, so that
// a stray log line, error or JSON encoding cannot give one away.
package secret

import (
	"fmt"
	"io"
)

const redacted = "[redacted]"

// Value is a credential. It prints, logs and marshals as "[redacted]"; each
// place that needs the real thing has to say Reveal.
type Value struct {
	// A pointer, because fmt ignores methods on values in unexported fields
	// and would otherwise print the text.
	text *string
}

// New wraps a credential.
func New(text string) Value { return Value{&text} }

// Reveal returns the credential itself.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return *v.text
}

// IsZero reports whether the credential is empty.
func (v Value) IsZero() bool { return v.Reveal() == "" }

// Format implements fmt.Formatter, for every verb.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText implements encoding.TextMarshaler, which JSON and slog both use.
func (Value) MarshalText() ([]byte, error) { return []byte(redacted), nil }
