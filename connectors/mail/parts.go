package mail

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset" // teaches go-message the charsets beyond UTF-8
	"github.com/emersion/go-message/mail"
	"golang.org/x/net/html/charset"

	"github.com/gatehouse/gatehouse/proto"
)

// body is the text of a part. The alternatives that are not shown still tell the filter what is secret.
type body struct {
	shown, unshown string
	plain          bool
}

func (l *letter) readPart(entity *message.Entity, depth int) body {
	kind, params, _ := entity.Header.ContentType()
	kind, _, _ = strings.Cut(strings.ToLower(cmp.Or(kind, "text/plain")), ";") // a malformed one comes back whole
	disposition, _, _ := entity.Header.ContentDisposition()
	name, _ := (&mail.AttachmentHeader{Header: entity.Header}).Filename() // undecoded, if the charset is unknown
	if parts := entity.MultipartReader(); parts != nil {
		return l.readParts(parts, kind == "multipart/alternative", depth+1)
	}
	if kind != "text/plain" && kind != "text/html" || strings.HasPrefix(disposition, "attachment") || !decodable(entity.Header) {
		l.readAttachment(entity, attachment{Name: decodeWords(name), Type: kind}, depth)
		return body{}
	}
	content, err := io.ReadAll(entity.Body)
	l.Incomplete = l.Incomplete || err != nil
	if named := params["charset"]; named == "" || strings.EqualFold(named, "us-ascii") {
		content = guessCharset(content, kind)
	}
	if kind == "text/html" {
		return body{shown: htmlText(content)}
	}
	return body{shown: strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n")), plain: true}
}

func (l *letter) readAttachment(entity *message.Entity, a attachment, depth int) {
	content, err := io.ReadAll(entity.Body)
	l.Incomplete = l.Incomplete || err != nil
	a.Size, a.content, a.damaged = int64(len(content)), string(content), err != nil || !decodable(entity.Header)
	a.isText = proto.IsText(content)
	if strings.HasPrefix(a.Type, "message/") || strings.HasSuffix(strings.ToLower(a.Name), ".eml") {
		// As it came, its text may be in base64, which the filter cannot see into.
		inner, _ := message.Read(bytes.NewReader(content))
		if a.isText = inner != nil && depth < maxNesting; a.isText {
			attached := &letter{parts: l.parts}
			attached.readHeader(mail.Header{Header: inner.Header})
			text := attached.readPart(inner, depth+maxNesting/4).shown
			a.content, l.parts = fmt.Sprintf("From: %s\nSubject: %s\n\n%s\n", attached.From, attached.Subject, text), attached.parts
			a.content = strings.ReplaceAll(strings.ToValidUTF8(a.content, "\ufffd"), "\x00", "")
		}
	}
	l.Attachments = append(l.Attachments, a)
}

func decodable(header message.Header) bool {
	_, err := message.New(header, strings.NewReader(""))
	return !message.IsUnknownEncoding(err)
}

// guessCharset goes by what HTML says of itself, or else takes UTF-8 if that fits and Windows-1252 if not.
func guessCharset(content []byte, kind string) []byte {
	encoding, name, _ := charset.DetermineEncoding(content, kind)
	if name == "windows-1252" && utf8.Valid(content) {
		return content
	}
	decoded, _ := encoding.NewDecoder().Bytes(content) // decoders replace what they cannot read
	return decoded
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
