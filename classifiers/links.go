package classifiers

import "strings"

// judgeLink says as what the link items[i] has to go, if it has to. A link that
// anyone could have typed always stays: only one with a random part can be a key.
func (d *document) judgeLink(i int) Kind {
	it := d.items[i]
	raw := d.text[it.start:it.end]
	if kind := d.knownIn(raw); kind != "" {
		return kind
	}
	url := inspect(raw)
	if url.kind != "" || !url.opaque || url.ordinary || at(d.text, it.start-1) == resourceMark {
		return url.kind
	}

	// A click tracker or a short link: only the words around it can tell.
	l := d.labelOf(i)
	switch all := l.own | l.lead | d.topic.says; {
	case !d.opensAccount(i, l):
		return ""
	case all.has(reset) || all.has(password) && !all.has(signIn):
		return ResetLink
	}
	return SignInLink
}

// linkLabel is what the words around a link say.
type linkLabel struct {
	own    cue  // its label, or the few words before it
	lead   cue  // the text since the last link
	offers bool // a phrase in that text offers a way into an account
	onPage bool // it is on a line of a browser's tree
}

func (d *document) opensAccount(i int, l linkLabel) bool {
	passage, _ := d.near(i, 2*passageSpan)
	subject := d.topic.says
	if d.items[i].word > 6*passageSpan {
		subject = 0
	}
	// Guarded is how senders of keys write: "expires in an hour", "if this was not you".
	guarded := passage.has(warning) || passage.has(expiry) && passage.has(linkWord) && !passage.has(offer)
	says := l.own | l.lead
	switch {
	case grantsAccess(l.own):
		return true
	case l.own.has(footer|booking|offer) && !l.own.has(auth|invite):
		return false
	case l.onPage: // where every site has its "Sign in"
		return guarded && asksForAccess(says)
	case l.offers, grantsAccess(subject), subject.has(signIn|verify) && !subject.has(offer|booking):
		return true
	case (says | subject).has(invite):
		return !(passage | subject).has(booking|offer) && (l.own.has(invite) || passage.has(expiry|warning|linkWord|account|mailbox))
	case d.here.word < shortText && !(passage | subject).has(booking|offer) && isCallToAction(l, passage, subject):
		return true
	case d.isForeignButton(i, passage|subject):
		return true
	case asksForAccess(says):
		return guarded || asksForAccess(subject) && l.own.has(auth|confirm) || subject.has(password)
	}
	return guarded && (asksForAccess(subject) || subject.has(password) ||
		passage.has(warning) && says.has(linkWord) && (says.has(account) || grantsAccess(passage)))
}

// isCallToAction judges the link of a short mail, which exists for the sake of
// it. A few words about an account are enough there, whatever the verb is.
func isCallToAction(l linkLabel, passage, subject cue) bool {
	return subject.has(password|reset) || l.own.has(password|reset) && passage.has(linkWord|account|expiry) || passage.has(warning) ||
		(l.own|subject).has(account) && passage.has(linkWord|auth|confirm) ||
		passage.has(password|account) && passage.has(linkWord) && (passage|subject).has(auth|confirm|password) ||
		passage.has(invite) && passage.has(expiry)
}

// isForeignButton is the rule for languages that the vocabulary lacks: a short
// mail with none of the commonest words, whose one link hides behind a label.
func (d *document) isForeignButton(i int, says cue) bool {
	if d.here.word < 12 || d.here.word >= shortText || says.has(your|enter|linkWord|label|footer) ||
		!oneOf(at(d.text, d.items[i].start-1), "<\x01") || strings.Contains(d.text, " the ") || strings.Contains(d.text, " you") {
		return false
	}
	return strings.Count(d.text, "://") == 1
}

// grantsAccess reports whether a phrase that says this offers a way into an account.
func grantsAccess(says cue) bool {
	return says.has(reset) && says.has(password|account) || says.has(verify|confirm) && says.has(account|mailbox) && !says.has(booking) ||
		says.has(once|signIn) && says.has(linkWord) || says.has(once) && says.has(signIn)
}

// asksForAccess reports whether words that say this could be about a way into an account.
func asksForAccess(says cue) bool {
	return says.has(signIn|verify|reset|invite) || says.has(confirm) && !says.has(booking)
}

func (d *document) labelOf(i int) (l linkLabel) {
	const labelSpan, leadSpan = 6, 30
	it := d.items[i]
	anchor := at(d.text, it.start-1) == anchorMark
	var phrase cue
	last := &it
	for other := range d.around(i, -1, leadSpan) {
		if other.shape == link || other.shape == linkNote {
			break
		}
		if other.sentence != last.sentence || last.word-other.word > 4 {
			phrase = 0
		}
		phrase, last = phrase|other.says, other
		l.lead |= other.says
		l.offers = l.offers || grantsAccess(phrase)
		l.onPage = l.onPage || other.shape == ref && other.line == it.line
		if !anchor && it.word-other.word <= labelSpan && (other.line == it.line || other.line == it.line-1 && other.sentence == it.sentence) {
			l.own |= other.says
		}
	}
	for other := range d.around(i, 1, labelSpan) {
		if other.shape == link || other.shape == linkNote {
			break
		}
		l.onPage = l.onPage || other.shape == ref && other.line == it.line
		if anchor && (other.sentence == it.sentence || l.own == 0 && other.word <= it.word+2) {
			l.own |= other.says
		} else if other.line == it.line && other.sentence == it.sentence {
			l.lead |= other.says // "Open LINK to sign in"
		}
	}
	return l
}

// knownIn reports whether a URL is, or holds, a secret that was found elsewhere.
func (d *document) knownIn(raw string) Kind {
	if !d.seekCopies {
		return ""
	}
	if kind := d.known.find(raw); kind != "" {
		return kind
	}
	for start := 0; start < len(raw); {
		end := skip(raw, start, isAlnum)
		grouped := skip(raw[:min(len(raw), start+24)], start, func(b byte) bool { return isAlnum(b) || b == '-' })
		if d.known.find(raw[start:end]) != "" || grouped > end && d.known.find(compact(raw[start:grouped])) != "" {
			return SignInLink
		}
		if start = end + 1; at(raw, end) == '%' {
			start += 2
		}
	}
	return ""
}
