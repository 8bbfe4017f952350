package inspect

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxNodes = 250_000
	maxDepth = 200
)

// node is a JSON value that knows where it stands. Unlike a decoded map it
// keeps repeated keys, since servers differ in which of them counts.
type node struct {
	// key is in lower case, since some servers ignore case.
	key string
	// spelling is the key as it was sent.
	spelling string
	// raw is a scalar as it is written, or the bracket that opens a container.
	raw      []byte
	end      int
	children []node
}

type jsonParser struct {
	*jsontext.Decoder
	data  []byte
	nodes int
}

// parseJSON returns nil unless data is one JSON value within the limits.
func parseJSON(data []byte) *node {
	p := jsonParser{Decoder: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), data: data}
	root := new(node)
	if !p.value(root) {
		return nil
	}
	if _, err := p.ReadToken(); err != io.EOF { //nolint:errorlint // a wrapped EOF is a cut-off value
		return nil
	}
	return root
}

func (p *jsonParser) value(n *node) bool {
	if p.nodes++; p.nodes > maxNodes || p.StackDepth() > maxDepth {
		return false
	}
	kind := p.PeekKind()
	if kind != '{' && kind != '[' {
		raw, err := p.ReadValue()
		n.end = int(p.InputOffset())
		n.raw = p.data[n.end-len(raw) : n.end]
		return err == nil
	}
	_, err := p.ReadToken()
	n.end = int(p.InputOffset())
	n.raw = p.data[n.end-1 : n.end]
	for err == nil && p.PeekKind() != '}' && p.PeekKind() != ']' {
		var child node
		if kind == '{' {
			key, err := p.ReadToken()
			if err != nil {
				return false
			}
			child.spelling = key.String()
			// Going by way of upper case folds ſ and K, as Go's decoder does.
			child.key = fieldName(strings.ToUpper(child.spelling))
		}
		if !p.value(&child) {
			return false
		}
		n.children = append(n.children, child)
	}
	_, err = p.ReadToken()
	return err == nil
}

func (n *node) isList() bool { return n.raw[0] == '[' }

func unquote(raw []byte) string {
	if raw[0] != '"' {
		return string(raw)
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // bytes that are not UTF-8 are replaced
	return string(text)
}

// texts are the strings under a key, or in a list under it.
func (n *node) texts(key string) (texts []string) {
	for _, item := range n.items(key) {
		if item.raw[0] == '"' {
			texts = append(texts, unquote(item.raw))
		}
	}
	return texts
}

// items are the values under a key, or in a list under it.
func (n *node) items(key string) (items []*node) {
	for i := range n.children {
		if child := &n.children[i]; child.key == key {
			items = append(items, child.each()...)
		}
	}
	return items
}

// each is the items of a list, or else the node itself.
func (n *node) each() (items []*node) {
	if !n.isList() {
		return []*node{n}
	}
	for i := range n.children {
		items = append(items, &n.children[i])
	}
	return items
}

func (n *node) fields(name string, depth int, yield func(*Field) bool) bool {
	list := n.isList()
	if !list && name != "" && !yield(&Field{Name: name, Where: InJSON, Start: n.end - len(n.raw), End: n.end, raw: n.raw}) {
		return false
	}
	for i := range n.children {
		child := &n.children[i]
		switch {
		case list && !child.fields(name, depth, yield):
			return false
		case !list && depth > 0 && !child.fields(strings.TrimPrefix(name+"."+child.key, "."), depth-1, yield):
			return false
		}
	}
	return true
}

// spells reports whether keys lead to a value, in every item of the lists on the way.
func (n *node) spells(keys []string) bool {
	switch {
	case n.isList():
		return len(n.children) > 0 && !slices.ContainsFunc(n.children, func(item node) bool { return !item.spells(keys) })
	case len(keys) == 0:
		return true
	}
	found := false
	for i := range n.children {
		if child := &n.children[i]; child.spelling == keys[0] {
			if found = true; !child.spells(keys[1:]) {
				return false
			}
		}
	}
	return found
}
