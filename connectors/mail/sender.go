package mail

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// remarks are the comments and quoted strings of a header, in which a provider
// may repeat what the sender wrote.
var remarks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:\\.|[^"\\])*"|\((?:\\.|[^()\\])*\)`) })

// authenticated gives the domain of From if the provider vouches for it.
//
// Only the topmost Authentication-Results counts, and only under the provider's
// own name, which RFC 8601 has it strip from mail that arrives.
func (b *mailbox) authenticated(l *letter) string {
	text := strings.ToLower(remarks().ReplaceAllString(l.authentication, " "))
	if len(l.author) != 1 || strings.ContainsAny(text, `()"`) {
		return ""
	}
	_, from, _ := strings.Cut(strings.ToLower(l.author[0]), "@")
	results := strings.Split(text, ";")
	if checker := strings.Fields(results[0]); len(checker) == 0 || !b.isProvider(checker[0]) {
		return ""
	}
	for _, result := range results {
		words := strings.Fields(result)
		says := func(outcome, property string) bool {
			return len(words) > 0 && words[0] == outcome && slices.Contains(words, property+from)
		}
		if says("dmarc=pass", "header.from=") || says("dkim=pass", "header.d=") || says("dkim=pass", "header.i=@") {
			return from
		}
	}
	return ""
}

func (b *mailbox) isProvider(checker string) bool {
	server := strings.ToLower(b.server)
	switch server {
	case "imap.gmail.com":
		return checker == "mx.google.com"
	case "imap.fastmail.com":
		return strings.HasSuffix(checker, ".messagingengine.com")
	case "outlook.office365.com": // which leaves its name out
		return strings.HasPrefix(checker, "spf=")
	}
	_, domain, _ := strings.Cut(strings.ToLower(b.account), "@")
	return checker == server || strings.HasSuffix("."+checker, "."+domain)
}
