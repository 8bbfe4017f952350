package broker

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
)

func TestASilentPluginIsStoppedButNotForTheOwnersTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, stopped := time.Now(), time.Duration(0)
		stopIfSilent(nil, func() bool { return time.Since(began) <= time.Hour }, func() { stopped = time.Since(began) })
		if stopped != time.Hour+maxSilence {
			t.Errorf("it was stopped after %v", stopped)
		}
		answered := make(chan struct{})
		time.AfterFunc(maxSilence-time.Minute, func() { close(answered) })
		stopIfSilent(answered, func() bool { return false }, func() { t.Error("it was stopped though it answered") })
	})
}

func TestAMalformedProposalIsToldWhy(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	bus, err := startBus()
	check(err)
	defer bus.server.Shutdown()
	w := &worker{judge: &sentinel.Worker{Plugin: true}}
	w.line, err = bus.open()
	check(err)
	defer w.line.close()
	check(w.listen(proto.Settings{}, nil))
	plugin, err := nats.Connect("", nats.InProcessServer(w.line), nats.NoReconnect())
	check(err)
	defer plugin.Close()
	msg, err := plugin.Request(proto.ProposeSubject, []byte(`{"request": {"body": "plain text"}}`), time.Minute)
	check(err)
	if got := string(msg.Data); !strings.Contains(got, `"allowed":false`) || !strings.Contains(got, "base64") {
		t.Errorf("the verdict is %s", got)
	}
}
