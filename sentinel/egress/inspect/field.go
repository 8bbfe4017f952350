package inspect

import (
	"bufio"
	"bytes"
	"iter"
	"mime"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxFields = 100_000
	maxName   = 256
)

// Where is the part of a request that holds a field, and so how it is spelt.
type Where int

// The places of fields.
const (
	InQuery Where = iota
	InForm
	InMultipart
	InJSON
)

// Field is a named value of the query or the body.
type Field struct {
	// Name is in lower case, with dots between levels and no list indexes.
	Name  string
	Where Where
	// Start and End are the value's offsets in the query or the decoded body.
	Start, End int
	// Doubtful marks what only some servers would take for a field with this
	// value: a file, or what follows a semicolon.
	Doubtful bool
	// spelling is the name as it was sent, in a query or a form.
	spelling string
	raw      []byte
}

// Value is the field's text. That of a JSON object is "{".
func (f *Field) Value() string {
	switch f.Where {
	case InJSON:
		return unquote(f.raw)
	case InMultipart:
		return string(f.raw)
	}
	return unescape(string(f.raw))
}

// Spell encodes a value to stand between Start and End.
func (w Where) Spell(value string) string {
	switch w {
	case InJSON:
		quoted, _ := jsontext.AppendQuote(nil, value) // bytes that are not UTF-8 are replaced
		return string(quoted)
	case InMultipart:
		return value
	}
	return url.QueryEscape(value)
}

// Fields yields the fields of the query and the body; of JSON, to a depth.
func (r *Report) Fields(depth int) iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, fields := range [][]Field{r.query, r.form} {
			for i := range fields {
				if !yield(&fields[i]) {
					return
				}
			}
		}
		if r.json != nil {
			r.json.fields("", depth, yield)
		}
	}
}

// Message inspects a WebSocket message, which has fields if it is JSON.
func Message(payload []byte) *Report { return &Report{json: parseJSON(payload)} }

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// fieldName turns Chat[ID] and to[0] into chat.id and to.
func fieldName(key string) string {
	key = strings.ToLower(strings.TrimSpace(key[:min(len(key), maxName)]))
	if !strings.Contains(key, "[") {
		return key
	}
	var levels []string
	for level := range strings.FieldsFuncSeq(key, func(c rune) bool { return c == '[' || c == ']' }) {
		if strings.Trim(level, "0123456789") != "" {
			levels = append(levels, level)
		}
	}
	return strings.Join(levels, ".")
}

func formFields(data []byte, where Where) (fields []Field) {
	add := func(pair []byte, end int, doubtful bool) {
		if key, value, _ := bytes.Cut(pair, []byte("=")); len(key) > 0 && len(fields) < maxFields {
			name := unescape(string(key[:min(len(key), 3*maxName)]))
			fields = append(fields, Field{Name: fieldName(name), spelling: name, Where: where, Start: end - len(value), End: end, Doubtful: doubtful, raw: value})
		}
	}
	end := -1
	for pair := range bytes.SplitSeq(data, []byte("&")) {
		end += 1 + len(pair)
		add(pair, end, false)
		if _, more, ok := bytes.Cut(pair, []byte(";")); ok {
			for pair := range bytes.SplitSeq(more, []byte(";")) {
				add(pair, end, true)
			}
		}
	}
	return fields
}

// multipartFields does not use mime/multipart, which gives no offsets and is
// lenient. It takes only bodies that every parser divides in the same way.
func multipartFields(data []byte, boundary string) (fields []Field, ok bool) {
	delimiter := []byte("--" + boundary)
	if boundary == "" || !bytes.HasPrefix(data, delimiter) {
		return nil, false
	}
	for at := len(delimiter); len(fields) < maxFields; {
		length := bytes.Index(data[at:], delimiter)
		if length < 0 {
			return fields, string(bytes.TrimSpace(data[at:])) == "--"
		}
		field, ok := readPart(data[at : at+length])
		if !ok {
			return fields, false
		}
		field.End = at + length - len("\r\n")
		field.Start = field.End - len(field.raw)
		fields, at = append(fields, field), at+length+len(delimiter)
	}
	return fields, false
}

func readPart(part []byte) (Field, bool) {
	part, starts := bytes.CutPrefix(part, []byte("\r\n"))
	part, ends := bytes.CutSuffix(part, []byte("\r\n"))
	head, value, divided := bytes.Cut(part, []byte("\r\n\r\n"))
	if !starts || !ends || !divided || len(head) > 8<<10 || bytes.Count(head, []byte("\n")) != bytes.Count(head, []byte("\r\n")) {
		return Field{}, false
	}
	header, err := textproto.NewReader(bufio.NewReaderSize(bytes.NewReader(part[:len(head)+4]), 256)).ReadMIMEHeader()
	disposition, encoding := header["Content-Disposition"], strings.ToLower(header.Get("Content-Transfer-Encoding"))
	if err != nil || len(disposition) != 1 || strings.Contains(strings.ToLower(disposition[0]), " name*") ||
		encoding != "" && encoding != "binary" && encoding != "8bit" && encoding != "7bit" {
		return Field{}, false
	}
	_, parameters, err := mime.ParseMediaType(disposition[0])
	_, file := parameters["filename"]
	return Field{Name: fieldName(parameters["name"]), spelling: parameters["name"], Where: InMultipart, Doubtful: file, raw: value}, err == nil
}
