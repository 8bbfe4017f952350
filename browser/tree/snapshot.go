package tree

import (
	"bytes"
	"strconv"

	"github.com/chromedp/cdproto/domsnapshot"
)

// Snapshot is the part of a reply to DOMSnapshot.captureSnapshot that is used.
// Nearly all of a reply is lists of numbers, which are slow to decode by reflection.
type Snapshot struct {
	Documents []document `json:"documents"`
	Strings   []string   `json:"strings"`
}

type document struct {
	FrameID       int64     `json:"frameId"`
	DocumentURL   int64     `json:"documentURL"`
	Title         int64     `json:"title"`
	ContentWidth  float64   `json:"contentWidth"`
	ContentHeight float64   `json:"contentHeight"`
	Nodes         *nodeList `json:"nodes"`
	Layout        *boxList  `json:"layout"`
}

type nodeList struct {
	ParentIndex          list[int64]                  `json:"parentIndex"`
	NodeName             list[int64]                  `json:"nodeName"`
	NodeValue            list[int64]                  `json:"nodeValue"`
	BackendNodeID        list[int64]                  `json:"backendNodeId"`
	Attributes           rows[int64]                  `json:"attributes"`
	TextValue            *domsnapshot.RareStringData  `json:"textValue"`
	InputValue           *domsnapshot.RareStringData  `json:"inputValue"`
	InputChecked         *domsnapshot.RareBooleanData `json:"inputChecked"`
	OptionSelected       *domsnapshot.RareBooleanData `json:"optionSelected"`
	IsClickable          *domsnapshot.RareBooleanData `json:"isClickable"`
	ContentDocumentIndex *domsnapshot.RareIntegerData `json:"contentDocumentIndex"`
}

type boxList struct {
	NodeIndex   list[int64]   `json:"nodeIndex"`
	Text        list[int64]   `json:"text"`
	PaintOrders list[int64]   `json:"paintOrders"`
	Styles      rows[int64]   `json:"styles"`
	Bounds      rows[float64] `json:"bounds"`
}

type list[N int64 | float64] []N

// UnmarshalJSON appends the numbers in some JSON that the decoder has checked.
func (l *list[N]) UnmarshalJSON(data []byte) error {
	for i := 0; i < len(data); i++ {
		if data[i] != '-' && !isDigit(data[i]) {
			continue
		}
		start, whole, plain := i, int64(0), true
		for ; i < len(data) && data[i] != ',' && data[i] != ']' && data[i] > ' '; i++ {
			whole, plain = whole*10+int64(data[i]-'0'), plain && isDigit(data[i])
		}
		if plain && i-start < 16 {
			*l = append(*l, N(whole))
			continue
		}
		n, err := strconv.ParseFloat(string(data[start:i]), 64)
		if err != nil {
			return err
		}
		*l = append(*l, N(n))
	}
	return nil
}

type rows[N int64 | float64] [][]N

// UnmarshalJSON keeps all the rows in one array.
func (r *rows[N]) UnmarshalJSON(data []byte) error {
	all := make(list[N], 0, bytes.Count(data, []byte(","))+1)
	*r = make(rows[N], 0, bytes.Count(data, []byte("[")))
	for row := range bytes.SplitSeq(data[1:], []byte("]")) {
		if bytes.IndexByte(row, '[') < 0 {
			break
		}
		start := len(all)
		if err := all.UnmarshalJSON(row); err != nil {
			return err
		}
		*r = append(*r, all[start:])
	}
	return nil
}
