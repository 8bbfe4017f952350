package egress_test

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/gatehouse/gatehouse/sentinel"
)

// Each event is sent only once the client has the one before.
func TestEventsArriveLive(t *testing.T) {
	bothProtocols(t, allow("*"), func(t *testing.T, r *rig) {
		next := make(chan string)
		r.handle(func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Type", request.Header.Get("Accept"))
			for event := ""; event != "end"; event = <-next {
				fmt.Fprint(w, event)
				w.(http.Flusher).Flush()
			}
		})
		for host, key := range map[string]string{"web.test": "none", "api.test": r.key, "mail.test": r.private} {
			for media, event := range map[string]string{"text/event-stream": "data: {\"n\": \"g\"}\n\n", jsonType: `{"n": "}"}`} {
				response := must(r.client.Do(get("https://"+host+"/", "Authorization", "Bearer "+key, "Accept", media).request(t.Context()))) //nolint:bodyclose // it is closed, which must hides
				for range 3 {
					next <- event
					got := make([]byte, len(event))
					if must(io.ReadFull(response.Body, got)); string(got) != event {
						t.Errorf("%s: got %q", host, got)
					}
				}
				next <- "end"
				response.Body.Close()
			}
		}
	})
}

func TestGRPC(t *testing.T) {
	r := newRig(t, unattended+allow("api.test", "mail.test"))
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(r.serverTLS())), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		seen := metadata.ValueFromIncomingContext(stream.Context(), "authorization")[0]
		stream.SetTrailer(metadata.Pairs("seen", seen))
		for text := new(wrapperspb.StringValue); stream.RecvMsg(text) == nil; {
			_ = stream.SendMsg(wrapperspb.String(fmt.Sprint(text.Value, " ", seen == "Bearer "+realKey, " ", seen)))
		}
		return status.Error(codes.Aborted, "the end")
	}))
	listener := r.listen(443)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	open := func(host string, options ...grpc.CallOption) grpc.ClientStream {
		client := must(grpc.NewClient("passthrough:///"+host+":443", grpc.WithTransportCredentials(credentials.NewTLS(r.clientTLS(""))),
			grpc.WithContextDialer(func(_ context.Context, address string) (net.Conn, error) { return r.dial(address), nil })))
		t.Cleanup(func() { client.Close() })
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+cmp.Or(map[string]string{"mail.test": r.private}[host], r.key))
		return must(client.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/test.Echo/Talk", options...))
	}
	for words, options := range map[int][]grpc.CallOption{0: nil, 2: nil, 3: {grpc.UseCompressor(gzip.Name)}} {
		stream, reply := open("api.test", options...), new(wrapperspb.StringValue)
		for i := range words {
			check(t, stream.SendMsg(wrapperspb.String(fmt.Sprint(i))))
			if check(t, stream.RecvMsg(reply)); reply.Value != fmt.Sprint(i, " true Bearer ", r.key) {
				t.Errorf("got %q", reply.Value)
			}
		}
		check(t, stream.CloseSend())
		if err := stream.RecvMsg(reply); status.Code(err) != codes.Aborted || fmt.Sprint(stream.Trailer()["seen"]) != "[Bearer "+r.key+"]" {
			t.Errorf("it ended with %v and %v", err, stream.Trailer())
		}
	}
	for host, kept := range map[string]bool{"api.test": true, "mail.test": false} {
		stream, reply := open(host), new(wrapperspb.StringValue)
		check(t, stream.SendMsg(wrapperspb.String("Your verification code is 482913.")))
		if check(t, stream.RecvMsg(reply)); !strings.HasPrefix(reply.Value, "Your") || strings.Contains(reply.Value, "482913") != kept {
			t.Errorf("%s: a code came as %q", host, reply.Value)
		}
	}
	if err := open("web.test").RecvMsg(new(wrapperspb.StringValue)); status.Code(err) != codes.PermissionDenied || !strings.Contains(err.Error(), "Gatehouse denied") {
		t.Errorf("a refusal came as %v", err)
	}
}

// echoSocket repeats each message in two fragments, and says what it got.
func (r *rig) echoSocket() <-chan string {
	heard := make(chan string, 10)
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		conn, _, _, err := ws.UpgradeHTTP(request, w)
		if err != nil {
			return
		}
		defer conn.Close()
		defer func() { heard <- "closed" }()
		for {
			text, err := wsutil.ReadClientText(conn)
			if err != nil {
				return
			}
			heard <- string(text)
			_ = ws.WriteFrame(conn, ws.NewFrame(ws.OpText, false, text[:len(text)/2]))
			_ = ws.WriteFrame(conn, ws.NewPingFrame([]byte("?")))
			_, _ = wsutil.ReadClientMessage(conn, nil) // a pong still on its way would count as sent after whatever the test does next
			_ = ws.WriteFrame(conn, ws.NewFrame(ws.OpContinuation, true, text[len(text)/2:]))
		}
	})
	return heard
}

func (r *rig) openSocket(url string, header http.Header) (say func(string) (string, error)) {
	conn, _, _, err := ws.Dialer{
		NetDial:   func(_ context.Context, _, address string) (net.Conn, error) { return r.dial(address), nil },
		TLSConfig: r.clientTLS(""), Header: ws.HandshakeHeaderHTTP(header),
	}.Dial(r.t.Context(), url)
	check(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	return func(text string) (string, error) {
		_ = wsutil.WriteClientText(conn, []byte(text)) // the read fails too
		reply, _, err := wsutil.ReadServerData(conn)
		return string(reply), err
	}
}

func TestWebSockets(t *testing.T) {
	r := newRig(t, unattended+allow("api.test", "mail.test")+"[[rule]]\nhost = \"web.test\"\nthen = \"allow\"\n")
	heard := r.echoSocket()
	talk := func(say func(string) (string, error), text, arrives string) {
		t.Helper()
		if reply, err := say(text); reply != text || err != nil {
			t.Fatalf("%.99s came back as %.99s, %v", text, reply, err)
		}
		if got := <-heard; got != arrives {
			t.Errorf("%.99s arrived as %.99s", text, got)
		}
	}
	wantCut := func(say func(string) (string, error), text string) {
		t.Helper()
		if _, err := say(text); err == nil || <-heard != "closed" {
			t.Errorf("%s was sent", text)
		}
	}
	signIn := func(key string) string { return `{"op": 2, "d": {"token": "` + key + `"}}` }
	long := strings.Repeat("long ", 100_000)

	say := r.openSocket("wss://api.test/", nil)
	talk(say, `{"op": 1}`, `{"op": 1}`)
	talk(say, signIn(r.key), signIn(realKey))
	talk(say, signIn(r.key), signIn(r.key))
	talk(say, long, long)
	wantCut(say, signIn(strangers))
	talk(r.openSocket("wss://api.test/", nil), r.key, realKey)
	talk(r.openSocket("wss://api.test/", http.Header{"Authorization": {"Bearer " + r.key}}), r.key, r.key)
	talk(r.openSocket("wss://api.test/", nil), `{"text": "`+r.key+`"}`, `{"text": "`+r.key+`"}`)

	plain := r.openSocket("ws://web.test/", nil)
	talk(plain, long, long)
	say = r.openSocket("wss://mail.test/", nil)
	talk(say, signIn(r.private), signIn(realKey))
	if reply, _ := say("Your verification code is 482913."); !strings.HasPrefix(reply, "Your") || strings.Contains(reply, "482913") || <-heard == "" {
		t.Errorf("got %q", reply)
	}
	wantCut(plain, "sent after the task was tainted")
}

func TestBinaryMessagesAreFiltered(t *testing.T) {
	r := newRig(t, allow("mail.test"))
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		conn, _, _, _ := ws.UpgradeHTTP(request, w)
		defer conn.Close()
		for text, err := wsutil.ReadClientText(conn); err == nil; text, err = wsutil.ReadClientText(conn) {
			_ = wsutil.WriteServerBinary(conn, text)
		}
	})
	say := r.openSocket("wss://mail.test/", http.Header{"Authorization": {"Bearer " + r.private}})
	for _, message := range []func(text string) string{
		func(text string) string { return text },
		func(text string) string { return `{"text":"` + text + `"}` },
		func(text string) string { return string(must(proto.Marshal(wrapperspb.String(text)))) },
	} {
		if reply, err := say(message("Your verification code is 482913.")); reply != message("Your verification code is [one-time code removed].") {
			t.Errorf("got %q, %v", reply, err)
		}
	}
}

// greeter speaks first, repeats what it hears, and says goodbye after the client's end.
func greeter(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			fmt.Fprintln(conn, "hello")
			_, _ = io.Copy(conn, conn)
			fmt.Fprintln(conn, "bye")
		}()
	}
}

func TestPlainTCP(t *testing.T) {
	r := newRig(t, unattended+allow("db.test:5432", "web.test:993", "127.0.0.1:5432", "web.test", "api.test:443"))
	for _, port := range []uint16{5432, 5433, 443} {
		go greeter(r.listen(port))
	}
	go greeter(tls.NewListener(r.listen(993), r.serverTLS()))
	talk := func(conn net.Conn, text string) string {
		defer conn.Close()
		fmt.Fprint(conn, text)
		_ = conn.(interface{ CloseWrite() error }).CloseWrite()
		reply, _ := io.ReadAll(conn)
		return string(reply)
	}
	for address, reached := range map[string]bool{
		"db.test:5432": true, "127.0.0.1:5432": true, "db.test:5433": false, "127.0.0.1:5433": false, "web.test:443": false, "api.test:443": false,
	} {
		for _, text := range []string{"GET key\r\n", "\x00\x01", "PING"} {
			if got := talk(r.dial(address), text); (got == "hello\n"+text+"bye\n") != reached || !reached && got != "" {
				t.Errorf("%s answered %q", address, got)
			}
		}
	}
	if line := must(bufio.NewReader(r.dial("db.test:5432")).ReadString('\n')); line != "hello\n" {
		t.Errorf("a server that speaks first said %q", line)
	}
	if got := talk(tls.Client(r.dial("web.test:993"), &tls.Config{ServerName: "web.test", RootCAs: r.ca.Pool()}), "a"); got != "hello\nabye\n" {
		t.Errorf("TLS with the server's own certificate gave %q", got)
	}
	r.answer("db.test", "10.0.0.1")
	if got := talk(r.dial("db.test:5432"), "\x00"); got != "" {
		t.Errorf("a private address answered %q", got)
	}

	r.configure("")
	gone := r.dial("db.test:5433")
	r.question()
	gone.Close()
	conn := bufio.NewReader(r.dial("db.test:5433"))
	grant := r.approve(sentinel.ForTask)
	must(conn.ReadString('\n'))
	check(t, r.sentinel.Revoke(grant.ID))
	if _, err := conn.ReadByte(); err == nil {
		t.Error("the connection outlived its grant")
	}
}
