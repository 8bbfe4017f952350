package mail

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const maxQuery = 1000

// entry is the filtered text of a message, in the form in which it is searched.
type entry struct {
	heading
	from, to, subject, rest string
}

func newEntry(l *letter) *entry {
	rest := l.Text
	for _, a := range l.Attachments {
		rest += "\n" + a.Name
	}
	return &entry{l.heading, searchable(l.From), searchable(strings.Join(l.To, " ") + " " + strings.Join(l.Cc, " ")),
		searchable(l.Subject), searchable(rest)}
}

func (e *entry) size() int {
	const overhead = 256
	return overhead + 2*len(e.from) + len(e.to) + 2*len(e.subject) + len(e.rest)
}

// searchable makes case, width and line breaks irrelevant.
func searchable(text string) string {
	return strings.Join(strings.Fields(cases.Fold().String(norm.NFKC.String(text))), " ")
}

// query is terms that all have to match.
type query []term

// term is text to find in a field, or anywhere if that is empty.
type term struct{ field, text string }

func parseQuery(text string) (q query) {
	quoted := false
	for _, word := range strings.FieldsFunc(searchable(text), func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && unicode.IsSpace(r)
	}) {
		t := term{text: word}
		if field, rest, found := strings.Cut(word, ":"); found && (field == "from" || field == "to" || field == "subject") {
			t = term{field, rest}
		}
		t.text = strings.ReplaceAll(t.text, `"`, "")
		q = append(q, t)
	}
	return q
}

func (q query) matches(e *entry) bool {
	for _, t := range q {
		in := func(field, text string) bool {
			return (t.field == "" || t.field == field) && strings.Contains(text, t.text)
		}
		if !in("from", e.from) && !in("to", e.to) && !in("subject", e.subject) && !in("", e.rest) {
			return false
		}
	}
	return true
}
