package mail

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset" // teaches go-message the charsets beyond UTF-8
	"github.com/emersion/go-message/mail"
	"golang.org/x/net/html/charset"

	"github.com/gatehouse/gatehouse/classifiers"
)

const (
	maxText    = 1 << 20 // bytes of text in a result
	maxHeader  = 2000    // bytes of one header in a result
	maxParts   = 500
	maxNesting = 20
)

// heading is what a list shows of a message.
type heading struct {
	ID      string    `json:"id"`
	From    string    `json:"from"`
	Subject string    `json:"subject"`
	Date    time.Time `json:"date"`
}

// letter is a message as an agent may see it.
type letter struct {
	heading
	To          []string     `json:"to,omitempty"`
	Cc          []string     `json:"cc,omitempty"`
	ReplyTo     []string     `json:"reply_to,omitempty"`
	Text        string       `json:"text"`
	Attachments []attachment `json:"attachments"`
	// Incomplete says that the message is too large or too broken to be shown whole.
	Incomplete bool `json:"incomplete,omitempty"`

	parts int
}

type attachment struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int64  `json:"size"`
}

// parse reads as much of a message as it can, and filters it. cut says that raw is only its start.
func parse(raw []byte, cut bool) *letter {
	l := &letter{Attachments: []attachment{}, Incomplete: cut}
	var body body
	if entity, _ := message.Read(bytes.NewReader(raw)); entity == nil { // with an unknown charset there is one
		body.shown, l.Incomplete = strings.ToValidUTF8(string(raw), "\ufffd"), true
	} else {
		l.readHeader(mail.Header{Header: entity.Header})
		body = l.readPart(entity, 0)
	}
	if cut {
		// Half of a link may not look like one.
		body.shown = strings.TrimRightFunc(body.shown, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	l.filter(body)
	return l
}

func (l *letter) readHeader(header mail.Header) {
	l.Subject, _ = header.Subject() // undecoded, if the charset is unknown
	l.From = strings.Join(addresses(header, "From"), ", ")
	l.To, l.Cc, l.ReplyTo = addresses(header, "To"), addresses(header, "Cc"), addresses(header, "Reply-To")
	if date, err := header.Date(); err == nil {
		if _, err := date.MarshalJSON(); err == nil { // a zone can be out of range
			l.Date = date
		}
	}
}

func addresses(header mail.Header, key string) (list []string) {
	parsed, err := header.AddressList(key)
	if err != nil {
		text, _ := header.Text(key) // undecoded, if the charset is unknown
		return []string{text}
	}
	for _, a := range parsed[:min(len(parsed), maxParts)] {
		switch {
		case a.Name == "":
			list = append(list, a.Address)
		case strings.ContainsAny(a.Name, `<>@,"`): // a name that poses as an address
			list = append(list, `"`+strings.ReplaceAll(a.Name, `"`, `'`)+`" <`+a.Address+">")
		default:
			list = append(list, a.Name+" <"+a.Address+">")
		}
	}
	return list
}

// body is the text of a part. The alternatives that are not shown still tell the filter what is secret.
type body struct {
	shown, unshown string
	plain          bool
}

func (l *letter) readPart(entity *message.Entity, depth int) body {
	kind, _, _ := entity.Header.ContentType()
	kind, _, _ = strings.Cut(strings.ToLower(cmp.Or(kind, "text/plain")), ";") // a malformed one comes back whole
	disposition, _, _ := entity.Header.ContentDisposition()
	name, _ := (&mail.AttachmentHeader{Header: entity.Header}).Filename() // undecoded, if the charset is unknown
	if parts := entity.MultipartReader(); parts != nil {
		return l.readParts(parts, kind == "multipart/alternative", depth+1)
	}
	if kind != "text/plain" && kind != "text/html" || strings.HasPrefix(disposition, "attachment") {
		size, err := io.Copy(io.Discard, entity.Body)
		l.Incomplete = l.Incomplete || err != nil
		l.Attachments = append(l.Attachments, attachment{name, kind, size})
		return body{}
	}
	content, err := io.ReadAll(entity.Body)
	l.Incomplete = l.Incomplete || err != nil
	if !utf8.Valid(content) {
		// No charset was named. This looks for one in the HTML, or else takes Windows-1252.
		encoding, _, _ := charset.DetermineEncoding(content, kind)
		content, _ = encoding.NewDecoder().Bytes(content) // decoders replace what they cannot read
	}
	if kind == "text/html" {
		return body{shown: htmlText(content)}
	}
	return body{shown: strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n")), plain: true}
}

func (l *letter) readParts(parts message.MultipartReader, alternatives bool, depth int) body {
	var shown, unshown []string
	plain := false
	for {
		part, err := parts.NextPart()
		if l.parts++; part == nil || l.parts > maxParts || depth > maxNesting {
			l.Incomplete = l.Incomplete || err != io.EOF //nolint:errorlint // a wrapped EOF means that the parts broke off
			return body{strings.Join(shown, "\n\n"), strings.Join(unshown, "\n\n"), plain}
		}
		next := l.readPart(part, depth)
		if next.unshown != "" {
			unshown = append(unshown, next.unshown)
		}
		switch {
		case next.shown == "":
		case !alternatives:
			shown, plain = append(shown, next.shown), plain || next.plain
		case plain && !isStub(shown[0], next.shown):
			unshown = append(unshown, next.shown)
		default:
			shown, unshown, plain = []string{next.shown}, append(unshown, shown...), next.plain
		}
	}
}

// isStub reports whether plain is a line such as "View this in a browser", and not the text of the mail.
func isStub(plain, alternative string) bool {
	return len(plain) < 200 && len(alternative) > 5*len(plain)+200
}

// filter removes codes and links. Sentinel does so again, but search has to
// match against filtered text, and only here are the unshown parts at hand.
func (l *letter) filter(b body) {
	l.Text = b.shown
	short := []*string{&l.From}
	for _, list := range [][]string{l.To, l.Cc, l.ReplyTo} {
		for i := range list {
			short = append(short, &list[i])
		}
	}
	for i := range l.Attachments {
		short = append(short, &l.Attachments[i].Name, &l.Attachments[i].Type)
	}
	classifiers.RemoveCodesFrom(&l.Subject, []*string{&l.Text, &b.unshown}, short)
	for _, text := range append(short, &l.Subject) {
		*text = clip(*text, maxHeader)
	}
	l.Incomplete = l.Incomplete || len(l.Text) > maxText
	l.Text = clip(l.Text, maxText)
}

func clip(text string, size int) string {
	return strings.ToValidUTF8(text[:min(len(text), size)], "\ufffd")
}
