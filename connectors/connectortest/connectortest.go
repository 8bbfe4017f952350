// Package connectortest runs a connector against a real NATS server, with the
// test in Sentinel's seat, to check what its tools propose and return.
package connectortest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

// Sentinel is how the test answers the worker.
type Sentinel struct {
	Settings proto.Settings
	Judge    func(proto.Proposal) proto.Verdict
	// Commit may be nil if the connector changes no mailbox.
	Commit func(proto.Commit) proto.Outcome
	// Settle may be nil if the connector buys nothing.
	Settle func(proto.Settle) proto.Settlement
}

// Worker is a running connector.
type Worker struct {
	t    testing.TB
	conn *nats.Conn
}

// Start serves the connector until the test ends.
func Start(t testing.TB, connector *connectors.Connector, sentinel Sentinel) *Worker {
	t.Helper()
	srv, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true, MaxPayload: proto.MaxMessage,
	})
	check(t, err)
	srv.Start()
	t.Cleanup(srv.Shutdown)
	if !srv.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	conn, err := nats.Connect(srv.ClientURL())
	check(t, err)
	t.Cleanup(conn.Close)

	ready := make(chan struct{})
	answer(t, conn, proto.ReadySubject, func(struct{}) proto.Settings { close(ready); return sentinel.Settings })
	answer(t, conn, proto.ProposeSubject, sentinel.Judge)
	answer(t, conn, proto.CommitSubject, sentinel.Commit)
	answer(t, conn, proto.SettleSubject, sentinel.Settle)
	check(t, conn.Flush())

	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- connector.Serve(ctx, srv.ClientURL()) }()
	select {
	case <-ready:
	case err := <-served:
		t.Fatalf("the connector did not start: %v", err)
	}
	t.Cleanup(func() {
		cancel()
		if err := <-served; !errors.Is(err, context.Canceled) {
			check(t, err)
		}
	})
	return &Worker{t, conn}
}

// Call calls a tool with arguments given as JSON.
func (w *Worker) Call(tool, args string) proto.Outcome {
	w.t.Helper()
	data, err := json.Marshal(proto.Work{ID: rand.Text(), Tool: tool, Args: json.RawMessage(args)})
	check(w.t, err)
	msg, err := w.conn.Request(proto.WorkSubject, data, 2*time.Minute)
	check(w.t, err)
	var outcome proto.Outcome
	check(w.t, json.Unmarshal(msg.Data, &outcome))
	return outcome
}

func answer[Question, Answer any](t testing.TB, conn *nats.Conn, subject string, decide func(Question) Answer) {
	t.Helper()
	_, err := conn.Subscribe(subject, func(msg *nats.Msg) {
		go func() {
			var question Question
			if err := json.Unmarshal(msg.Data, &question); err != nil {
				t.Errorf("%s: %v", subject, err)
				return
			}
			data, _ := json.Marshal(decide(question)) // proto's messages always encode
			_ = msg.Respond(data)                     // fails only when the test has ended
		}()
	})
	check(t, err)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
