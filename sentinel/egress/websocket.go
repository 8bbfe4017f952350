package egress

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/gobwas/ws"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/egress/inspect"
)

// signInMessages is how many of a client's first messages may sign it in. Some
// protocols start with a heartbeat.
const signInMessages = 3

// socket is a WebSocket to a host for which the session has a credential.
type socket struct {
	*exchange
	ctx    context.Context
	values *scrubbers
	sent   int

	mu sync.Mutex
	// signedIn has the credentials of the handshake, or of a first message.
	signedIn swaps
}

func (x *exchange) relaySocket(ctx context.Context, flow flows, response *http.Response, values *scrubbers) error {
	server, ok := response.Body.(io.ReadWriteCloser)
	if !ok || !inspect.WebSocket(x.header) || !inspect.WebSocket(response.Header) {
		return ownError("the server switched to a protocol that was not asked for; tell the owner")
	}
	if err := x.mark(&x.swaps); err != nil {
		return err
	}
	client, buffered, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		return err
	}
	header := http.Header{}
	x.copyHeader(header, "", response.Header, values)
	writeHead(buffered.Writer, http.StatusSwitchingProtocols, header)
	_ = buffered.Flush() // a failure shows when the first frame is read

	fromClient := &metered{buffered, flow}
	up, down := func() error { return pump(server, fromClient) }, func() error { return pump(client, server) }
	upShare, downShare := x.share(), x.share()
	s := &socket{exchange: x, ctx: ctx, values: values, signedIn: x.swaps}
	if len(x.swaps.guarded) > 0 {
		up = func() error { return relayMessages(server, bufio.NewReader(fromClient), true, upShare, s.outgoing) }
	}
	if values != nil {
		down = func() error { return relayMessages(client, bufio.NewReader(server), false, downShare, s.incoming) }
	}
	splice(ctx, client, server, up, down)
	return nil
}

// relayMessages puts fragments together, so that change sees whole messages.
func relayMessages(to io.Writer, from io.Reader, mask bool, share *share, change func(ws.OpCode, []byte) ([]byte, error)) error {
	var kind ws.OpCode
	var message []byte
	for {
		_ = share.hold(len(message)) // it has held that much before
		header, err := ws.ReadHeader(from)
		if err == io.EOF { //nolint:errorlint // Read returns EOF itself
			return nil
		} else if err != nil {
			return err
		}
		if header.Rsv != 0 || header.OpCode.IsReserved() || header.OpCode.IsControl() && header.Length > ws.MaxControlFramePayloadSize {
			return errUnchecked
		}
		start := len(message)
		if message, err = readMore(message, from, header.Length, share); err != nil {
			return err
		}
		payload := message[start:]
		if header.Masked {
			ws.Cipher(payload, header.Mask, 0)
		}
		if header.OpCode.IsControl() { // it may come between two fragments
			message = message[:start]
		} else {
			if header.OpCode != ws.OpContinuation {
				kind = header.OpCode
			}
			if !header.Fin {
				continue
			}
			header.OpCode, payload, message = kind, message, nil
		}
		if payload, err = change(header.OpCode, payload); err != nil {
			return err
		}
		frame := ws.NewFrame(header.OpCode, true, payload)
		if mask {
			frame = ws.MaskFrameInPlace(frame)
		}
		if _, err := to.Write(ws.MustCompileFrame(frame)); err != nil {
			return err
		}
	}
}

func (s *socket) outgoing(kind ws.OpCode, payload []byte) (out []byte, err error) {
	switch {
	case kind.IsControl():
		return payload, nil
	case len(payload) <= memoryBody:
		return s.swap(payload)
	}
	err = s.gate.proxy.inTurn(s.ctx, func() (err error) {
		out, err = s.swap(payload)
		return err
	})
	return out, err
}

// swap signs the client in, and refuses a message with the wrong credential.
func (s *socket) swap(payload []byte) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent++
	found := swaps{keyring: s.swaps.keyring, secure: s.swaps.secure}
	report := inspect.Message(payload)
	found.checkFields(report)
	s.overhear(report, len(payload))
	if len(payload) < memoryBody && s.sent == 1 {
		token := withoutScheme(string(payload))
		if i := slices.IndexFunc(found.own, func(c authd.Credential) bool { return c.Surrogate == token }); i >= 0 {
			found.use(&found.own[i])
			found.body = []edit{{0, len(payload), inspect.InMultipart, string(payload)}}
		}
	}
	if found.refusal != "" {
		s.gate.refuse(s.request, found.refusal)
		return nil, sentinel.ErrCut
	}
	if s.sent > signInMessages || len(s.signedIn.used) > 0 || len(found.used) == 0 {
		return payload, nil
	}
	s.signedIn = found
	return []byte(fillText(found.body, string(payload), s.values)), nil
}

func (s *socket) incoming(kind ws.OpCode, payload []byte) ([]byte, error) {
	s.mu.Lock()
	signedIn := s.signedIn
	s.mu.Unlock()
	if err := s.mark(&signedIn); err != nil {
		return nil, err
	}
	scrubber := s.values.fixed
	if kind == ws.OpText {
		scrubber = s.values.json
	}
	switch payload = scrubber.Bytes(payload); {
	case signedIn.private() == "" || kind.IsControl():
		return payload, nil
	case kind == ws.OpBinary && !json.Valid(payload): // some servers send their JSON as binary messages
		return s.gate.proxy.filterPiece(s.ctx, payload, protobuf)
	}
	return s.gate.proxy.filterPiece(s.ctx, payload, jsonValues)
}
