package forms

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/browser/tree"
)

// Stakes is what may follow from using a control.
type Stakes struct {
	// Pays means that it is evidently a purchase.
	Pays bool
	// Risk, if set, says in Gatehouse's words why the owner has to be asked.
	Risk string
}

const (
	mayPay        = "It may spend money."
	nearSavedCard = "The page shows a card on file, so this may spend money."
	nearCardForm  = "The page has a card form, which this may send."
)

// MayPay reports whether the risk is that of spending a card on file.
func (s Stakes) MayPay() bool { return s.Risk == mayPay }

// Doubtful reports whether nothing but a card on file, elsewhere on the page, suggests that it may pay.
func (s Stakes) Doubtful() bool { return s.Risk == nearSavedCard }

// Click judges a click on a control, or a key that acts like one.
func Click(page *tree.Page, control *tree.Node) Stakes {
	page = page.Uncovered()
	if control.Role == "clickable" && control.Label() == "" { // its click goes to the element that it is part of too
		if whole := control.Parent.Closest(func(n *tree.Node) bool { return n.Role == "clickable" }); whole != nil {
			return cmp.Or(click(page, whole), click(page, control), Script(whole), Script(control))
		}
	}
	return cmp.Or(click(page, control), Script(control), asPart(control))
}

// AtTill reports whether a control is a button on a page that shows both a card on
// file and a total. There a label such as "Change plan" says too little of what it sends.
func AtTill(page *tree.Page, control *tree.Node) bool {
	page = page.Uncovered()
	return acts(control) && (showsSavedCard(page) || SavedCardChosen(page)) && ReadBill(page, nil).Totalled
}

// asPart judges a control by the words of the scripted one around it, which
// gets the click too. It may listen only for its parts' sake, so they only ask.
func asPart(control *tree.Node) Stakes {
	whole := control.Parent.Closest(func(n *tree.Node) bool {
		return n.Role == "clickable" || n.Listens() && n.Tag != "body" && n.Tag != "html" && n != n.Frame.Root
	})
	if whole == nil || control.IsField() && control.Role != "button" || ordinaryWords.in(fold(tree.Clip(control.Name, maxRun))) {
		return Stakes{}
	}
	switch words := fold(ownWords(whole)); {
	case payWords.in(words):
		return Stakes{Risk: mayPay}
	case accountWords(words):
		return Stakes{Risk: changesAccount}
	}
	return Stakes{}
}

// ownWords is the text of an element's children that are neither controls nor hold any.
func ownWords(whole *tree.Node) string {
	var words []string
	for _, child := range whole.Children {
		if child.Role == "" && !child.HoldsControl() {
			words = append(words, tree.Clip(child.Text(), maxRun))
		}
	}
	return tree.Clip(strings.Join(words, " "), maxRun)
}

func click(page *tree.Page, control *tree.Node) Stakes {
	// A page may show one thing and tell a screen reader another.
	labels := []string{fold(tree.Clip(control.Name, maxRun))}
	for _, shown := range []string{control.Text(), control.Label()} {
		if shown = fold(tree.Clip(shown, maxRun)); shown != "" {
			labels = append(labels, shown)
		}
	}
	says := func(v vocabulary) bool { return slices.ContainsFunc(labels, v.in) }
	ordinary := !slices.ContainsFunc(labels, func(label string) bool { return !ordinaryWords.in(label) })
	switch {
	case control.IsField() && control.Role != "button", !acts(control) && control.Role != "link":
		return Stakes{}
	case !acts(control) && says(closingWords):
		return Stakes{Risk: changesAccount}
	case !acts(control):
		if !says(payWords) {
			return Stakes{}
		}
		if canPay(page) || ReadBill(page, control).Totalled {
			return Stakes{Pays: true}
		}
		return Stakes{Risk: mayPay}
	case says(payWords), submitsCard(page, control):
		return Stakes{Pays: true}
	}
	if risk := accountRisk(page, control, labels, ordinary); risk != "" {
		return Stakes{Risk: risk}
	}
	switch {
	case ordinary:
		return Stakes{}
	case canPay(page):
		pays := says(goAheadWords) || says(recurringWords)
		if len(Cards(page)) == 0 { // a card on file is shown on other pages than checkouts too
			pays = (pays || submits(control)) && ReadBill(page, control).Totalled
		}
		if pays {
			return Stakes{Pays: true}
		}
		if stakes := doubt(page); !stakes.Doubtful() || !hasPrice(control) && !says(recurringWords) && !Script(control).MayPay() && !asPart(control).MayPay() {
			return stakes
		}
		return Stakes{Risk: mayPay}
	case says(recurringWords) && len(ReadBill(page, control).Items) > 0, hasPrice(control):
		return Stakes{Risk: mayPay}
	}
	return Stakes{}
}

// Enter judges the Enter key in a field, which submits the field's form, or
// with no field the key on the page as a whole.
func Enter(page *tree.Page, field *tree.Node) Stakes {
	page = page.Uncovered()
	if field != nil && field.Form() != nil {
		form := field.Form()
		buttons := slices.DeleteFunc(slices.Clone(page.Controls), func(c *tree.Node) bool { return !submits(c) || c.Form() != form })
		if len(buttons) > 0 {
			// The key uses the first button, but a script may prefer the last.
			first, last := Click(page, buttons[0]), Click(page, buttons[len(buttons)-1])
			return Stakes{first.Pays || last.Pays, cmp.Or(first.Risk, last.Risk)}
		}
	}
	if canPay(page) {
		return Stakes{Pays: true}
	}
	if field == nil {
		return Stakes{}
	}
	// With no button to go by, a script decides, and may do what any button near by does.
	for _, control := range page.Controls {
		if acts(control) && control.Form() == field.Form() && field.Role != "searchbox" && (payWords.in(fold(control.Name)) || payWords.in(fold(control.Label()))) {
			return Stakes{Risk: mayPay}
		}
	}
	return cmp.Or(Stakes{Risk: accountRisk(page, field, nil, false)}, Script(field))
}

// Agree judges saying yes to a dialog.
func Agree(message string) Stakes {
	text := fold(tree.Clip(message, maxMessage))
	if namesPrice(tree.Clip(message, maxMessage)) || payWords.in(text) {
		return Stakes{Risk: mayPay}
	}
	if accountWords(text) {
		return Stakes{Risk: changesAccount}
	}
	return Stakes{}
}

// acts tells controls that do something from those that lead somewhere or hold a choice.
func acts(control *tree.Node) bool {
	if control.Role == "link" {
		href := strings.ToLower(strings.TrimSpace(control.Attr("href")))
		return href == "" || href == "#" || strings.HasPrefix(href, "javascript:") || control.Has("onclick")
	}
	return submits(control) || control.Tag != "summary" && slices.Contains([]string{"button", "clickable", "menuitem"}, control.Role)
}

func submits(control *tree.Node) bool {
	kind := control.Type()
	return (control.Tag == "button" && kind != "button" && kind != "reset" ||
		control.Tag == "input" && (kind == "submit" || kind == "image")) && control.Form() != nil
}

func submitsCard(page *tree.Page, control *tree.Node) bool {
	if !submits(control) {
		return false
	}
	form := control.Form()
	return slices.ContainsFunc(Cards(page), func(card Card) bool {
		return card.Number[0].Form() == form || card.Number[0].Closest(func(n *tree.Node) bool { return n == form }) != nil
	})
}

// canPay reports whether the page has a card form or shows a card on file.
func canPay(page *tree.Page) bool {
	return len(Cards(page)) > 0 || showsSavedCard(page)
}

func showsSavedCard(page *tree.Page) bool {
	return slices.ContainsFunc(page.Runs(), namesSavedCard)
}

// doubt is for an input of unknown meaning on a page that can pay.
func doubt(page *tree.Page) Stakes {
	if showsSavedCard(page) || SavedCardChosen(page) {
		return Stakes{Risk: nearSavedCard}
	}
	return Stakes{Risk: nearCardForm}
}

func hasPrice(control *tree.Node) bool {
	return control.Role == "button" && namesPrice(tree.Clip(control.Name, maxRun)+" "+tree.Clip(control.Label(), maxRun))
}
