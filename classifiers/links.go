package classifiers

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
	own, lead, onPage := d.labelOf(i)
	passage, _ := d.near(i, 2*passageSpan)
	guarded := passage.has(warning) || passage.has(expiry) && passage.has(linkWord) && !passage.has(offer)
	aboutAccess := asksForAccess(d.topic.says|account) || d.topic.says.has(password)
	var secret bool
	switch {
	case grantsAccess(own):
		secret = true
	case own.has(footer|booking|offer) && !own.has(auth):
	case onPage: // where every site has its "Sign in"
		secret = guarded && asksForAccess(own|lead)
	case asksForAccess(own | lead):
		secret = guarded || aboutAccess || grantsAccess(lead) || lead.has(linkWord) && lead.has(signIn) && lead.has(your|enter)
	default:
		secret = guarded && (aboutAccess || grantsAccess(passage) && passage.has(warning) && lead.has(linkWord))
	}
	switch all := own | lead | d.topic.says; {
	case !secret:
		return ""
	case all.has(reset) || all.has(password) && !all.has(signIn):
		return ResetLink
	}
	return SignInLink
}

// grantsAccess reports whether words that say this offer a way into an account, wherever they stand.
func grantsAccess(says cue) bool {
	return says.has(reset) && says.has(password|account) || says.has(verify|confirm) && says.has(account) && !says.has(booking) ||
		says.has(once) && says.has(linkWord|signIn)
}

// asksForAccess reports whether words that say this could be about a way into an account.
func asksForAccess(says cue) bool {
	return says.has(signIn|verify|reset|once|invite) || says.has(confirm) && !says.has(booking)
}

// labelOf gives what a link's own label says, what the text that leads up to
// it says, and whether it is a line of a browser's tree.
func (d *document) labelOf(i int) (own, lead cue, onPage bool) {
	const labelSpan, leadSpan = 6, 30
	it := d.items[i]
	anchor := at(d.text, it.start-1) == anchorMark
	for other := range d.around(i, -1, leadSpan) {
		if other.shape == link || other.shape == linkNote {
			break
		}
		lead |= other.says
		onPage = onPage || other.shape == ref && other.line == it.line
		if !anchor && it.word-other.word <= labelSpan && (other.line == it.line || other.line == it.line-1 && other.sentence == it.sentence) {
			own |= other.says
		}
	}
	for other := range d.around(i, 1, labelSpan) {
		if other.shape == link || other.shape == linkNote {
			break
		}
		onPage = onPage || other.shape == ref && other.line == it.line
		if anchor && (other.sentence == it.sentence || own == 0 && other.word <= it.word+2) {
			own |= other.says
		} else if other.line == it.line && other.sentence == it.sentence {
			lead |= other.says // "Open LINK to sign in"
		}
	}
	return own, lead, onPage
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
