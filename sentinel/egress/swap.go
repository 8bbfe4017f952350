package egress

import (
	"cmp"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/sentinel/egress/inspect"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// swaps are the places where a request uses surrogates as credentials. They are
// found before the verdict, and filled in only after it.
type swaps struct {
	keyring
	secure bool
	// refusal is why the request's credentials rule it out, or "".
	refusal string
	used    []*authd.Credential

	headers     []string
	inPath      *authd.Credential
	query, body []edit
}

// edit is a field's value that holds a surrogate.
type edit struct {
	start, end int
	where      inspect.Where
	value      string
}

func (k keyring) findSwaps(secure bool, path string, header http.Header, report *inspect.Report) swaps {
	s := swaps{keyring: k, secure: secure}
	for name, values := range header {
		odds := headerOdds(name)
		for _, value := range values {
			if name == "Cookie" && len(s.guarded) > 0 {
				value, odds = s.ownCookies(value), maybe
			}
			if odds != content && s.checkHeader(value, odds) && !slices.Contains(s.headers, name) {
				s.headers = append(s.headers, name)
			}
		}
	}
	s.checkPath(path)
	s.checkFields(report)
	if report.Unreadable && len(s.guarded) > 0 && len(s.used) == 0 {
		s.refuse("the body cannot be checked for somebody else's credential, and the request carries none of the owner's for " + s.host)
	}
	return s
}

func (s *swaps) refuse(reason string) { s.refusal = cmp.Or(s.refusal, reason) }

func (s *swaps) use(c *authd.Credential) {
	if !s.secure {
		s.refuse(c.Name + " may be sent only over HTTPS")
	}
	if !slices.Contains(s.used, c) {
		s.used = append(s.used, c)
	}
}

// private names a credential in use whose responses are the owner's data, or is "".
func (s *swaps) private() string {
	if i := slices.IndexFunc(s.used, func(c *authd.Credential) bool { return !c.Public }); i >= 0 {
		return s.used[i].Name
	}
	return ""
}

// cutBasic decodes the value of a Basic header.
func cutBasic(value string) (login string, ok bool) {
	scheme, encoded, _ := strings.Cut(value, " ")
	if !strings.EqualFold(scheme, "Basic") {
		return value, false
	}
	plain, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
	if err != nil {
		return value, false
	}
	return string(plain), true
}

func (s *swaps) checkHeader(value string, odds odds) (found bool) {
	rest, basic := cutBasic(value)
	for i := range s.own {
		if c := &s.own[i]; strings.Contains(rest, c.Surrogate) {
			s.use(c)
			rest, found = strings.ReplaceAll(rest, c.Surrogate, " "), true
		}
	}
	if len(rest) >= 16 {
		s.refuse(s.misuse(func(surrogate string) bool { return strings.Contains(rest, surrogate) }))
	}
	// Beside a surrogate there may be a scheme, a user's name or a dummy
	// password, but not a second token that the server could prefer.
	_, password, _ := strings.Cut(rest, ":")
	if len(s.guarded) > 0 && (!found && odds == surely && !blank(rest) || s.resembles(rest) || basic && len(password) >= 16) {
		s.refuse(s.foreign())
	}
	return found
}

// blank is true of what clients send when they have no credential.
func blank(value string) bool {
	return slices.Contains([]string{"", ":", "null", "bearer", "{"}, strings.ToLower(strings.TrimSpace(value)))
}

// ownCookies keeps the cookies that hold a surrogate. Any other could be the
// session of somebody else's account.
func (s *swaps) ownCookies(header string) string {
	cookies := slices.DeleteFunc(strings.Split(header, ";"), func(cookie string) bool {
		_, value, _ := strings.Cut(cookie, "=")
		return !slices.ContainsFunc(s.own, func(c authd.Credential) bool { return strings.Trim(value, `" `) == c.Surrogate })
	})
	return strings.TrimSpace(strings.Join(cookies, ";"))
}

// inSlot returns what stands in a path's slot, such as /bot{}/.
func inSlot(slot, path string) (value string, ok bool) {
	before, after, _ := strings.Cut(slot, "{}")
	rest, ok := strings.CutPrefix(path, before)
	value, _, _ = strings.Cut(rest, cmp.Or(after, "/"))
	return value, ok && slot != "" && value != ""
}

func (s *swaps) checkPath(wire string) {
	if !slices.ContainsFunc(s.guarded, func(c authd.Credential) bool { return c.PathSlot != "" }) {
		return
	}
	loose, climbs := policy.LoosePath(wire)
	for i := range s.own {
		c := &s.own[i]
		value, ok := inSlot(c.PathSlot, wire)
		if plain, _ := url.PathUnescape(value); ok && plain == c.Surrogate && !climbs {
			s.inPath = c
			s.use(c)
			return
		}
	}
	// Whatever else is in a slot is somebody else's, in any spelling.
	for _, c := range s.guarded {
		if _, ok := inSlot(strings.ToLower(c.PathSlot), loose); ok || climbs {
			s.refuse(s.foreign())
		}
	}
}

func (s *swaps) checkFields(report *inspect.Report) {
	var inBody []*authd.Credential
	for field := range report.Fields(credentialDepth) {
		odds := fieldOdds(field)
		if odds == content || s.refusal != "" {
			continue
		}
		value := field.Value()
		token := withoutScheme(value)
		i := slices.IndexFunc(s.own, func(c authd.Credential) bool { return c.Surrogate == token })
		switch {
		case i < 0:
			s.checkStranger(token, odds)
		case field.Doubtful:
		case field.Where == inspect.InQuery:
			s.use(&s.own[i])
			s.query = append(s.query, edit{field.Start, field.End, field.Where, value})
		case !slices.Contains(s.used, &s.own[i]):
			// If the request is signed in already, its body is content to be stored.
			inBody = append(inBody, &s.own[i])
			s.body = append(s.body, edit{field.Start, field.End, field.Where, value})
		}
	}
	for _, c := range inBody {
		s.use(c)
	}
}

func withoutScheme(value string) string {
	if scheme, token, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "token", "bot"}, strings.ToLower(scheme)) {
		return token
	}
	return value
}

func (s *swaps) checkStranger(token string, odds odds) {
	if len(token) >= 16 {
		s.refuse(s.misuse(func(surrogate string) bool { return token == surrogate }))
	}
	if len(s.guarded) > 0 && (odds == surely && !blank(token) || s.resembles(token)) {
		s.refuse(s.foreign())
	}
}

func asIs(text string) string { return text }

// fillHeader edits the header that is to go out.
func (s *swaps) fillHeader(header http.Header, values *scrubbers) {
	if cookies, ok := header["Cookie"]; ok && len(s.guarded) > 0 {
		header.Set("Cookie", s.ownCookies(strings.Join(cookies, ";")))
		if header.Get("Cookie") == "" {
			header.Del("Cookie")
		}
	}
	for _, name := range s.headers {
		for i, value := range header[name] {
			if login, ok := cutBasic(value); ok {
				header[name][i] = "Basic " + base64.StdEncoding.EncodeToString([]byte(values.swap(login, asIs)))
			} else {
				header[name][i] = values.swap(value, asIs)
			}
		}
	}
}

func (s *swaps) fillPath(wire string, values *scrubbers) string {
	if s.inPath == nil {
		return wire
	}
	value, _ := inSlot(s.inPath.PathSlot, wire)
	start := strings.Index(s.inPath.PathSlot, "{}")
	return wire[:start] + values.swap(s.inPath.Surrogate, url.PathEscape) + wire[start+len(value):]
}

// fill applies edits to a text of which section gives stretches.
func fill(edits []edit, size int64, section func(from, to int64) io.Reader, values *scrubbers) (filled io.Reader, newSize int64) {
	if len(edits) == 0 {
		return section(0, size), size
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var pieces []io.Reader
	done, newSize := int64(0), size
	for _, e := range edits {
		if int64(e.start) >= done { // a body that is two things at once may have overlaps
			text := e.where.Spell(values.swap(e.value, asIs))
			pieces = append(pieces, section(done, int64(e.start)), strings.NewReader(text))
			done, newSize = int64(e.end), newSize+int64(len(text)-(e.end-e.start))
		}
	}
	return io.MultiReader(append(pieces, section(done, size))...), newSize
}

func fillText(edits []edit, text string, values *scrubbers) string {
	if len(edits) == 0 {
		return text
	}
	filled, _ := fill(edits, int64(len(text)), func(from, to int64) io.Reader { return strings.NewReader(text[from:to]) }, values)
	data, _ := io.ReadAll(filled) // it reads only memory
	return string(data)
}
