package egress

import "sync/atomic"

const (
	// maxMessage is the longest gRPC or WebSocket message, event or JSON value
	// that is held to be checked. A longer one ends its stream.
	maxMessage = 16 << 20
	// maxHeld is for all of a gate's streams together.
	maxHeld = 128 << 20
)

const errUnchecked = ownError("a message is too long, or too oddly encoded, to be checked for credentials")

// share is the memory that one stream is holding, out of its gate's.
type share struct {
	all  *atomic.Int64
	mine int64
}

// share makes a share that is given back when the exchange ends.
func (x *exchange) share() *share {
	s := &share{all: &x.gate.held}
	x.shares = append(x.shares, s)
	return s
}

// hold sets the size of the share. It fails only for a stream that is growing
// past its first buffer, so that one greedy stream does not end the modest ones.
func (s *share) hold(size int) error {
	all := s.all.Add(int64(size) - s.mine)
	if s.mine = int64(size); size > maxMessage || size > memoryBody && all > maxHeld {
		return errUnchecked
	}
	return nil
}
