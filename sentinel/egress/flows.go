package egress

import (
	"io"

	"github.com/gatehouse/gatehouse/sentinel"
)

// flows are the verdicts that one stream rests on: its own, and those on what
// its server reaches on its behalf. Each has to go on holding.
type flows []*sentinel.Flow

func open(rulings []sentinel.Ruling, cut func()) (opened flows) {
	for i := range rulings {
		opened = append(opened, rulings[i].Open(cut))
	}
	return opened
}

func (fs flows) send(n int) error {
	for _, flow := range fs {
		if err := flow.Send(n); err != nil {
			return err
		}
	}
	return nil
}

func (fs flows) close() {
	for _, flow := range fs {
		flow.Close()
	}
}

// metered reads from a cell what is still to be accounted for.
type metered struct {
	source io.Reader
	flow   flows
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	if n > 0 {
		if err := m.flow.send(n); err != nil {
			return 0, err
		}
	}
	return n, err
}
