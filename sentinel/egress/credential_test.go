package egress_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/sentinel/egress"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
	partType = "multipart/form-data; boundary=B"
)

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func multipart(fields ...string) (body string) {
	for i := 0; i < len(fields); i += 2 {
		body += fmt.Sprintf("--B\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n", fields[i], fields[i+1])
	}
	return body + "--B--\r\n"
}

func compress(encoding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch encoding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	default:
		w = must(zstd.NewWriter(&out))
	}
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func TestSurrogatesAreSwappedWhereCredentialsTravel(t *testing.T) {
	bothProtocols(t, allow("*"), func(t *testing.T, r *rig) {
		if !strings.HasPrefix(r.key, "ghp_") || len(r.key) != len(realKey) || r.key == realKey {
			t.Errorf("the surrogate %s has not the shape of the key", r.key)
		}
		file := strings.Repeat("file ", 50_000)
		// Each gives the request with the credential, and with a surrogate as content.
		for _, build := range []func(key string) call{
			func(key string) call {
				return get("https://api.test/", "Authorization", "Bearer "+key, "X-Amz-Meta-Key", r.key, "User-Agent", r.key)
			},
			func(key string) call { return get("https://api.test/", "Authorization", basic("x-access-token:"+key)) },
			func(key string) call { return get("https://api.test/", "Authorization", basic(key+":x-oauth-basic")) },
			func(key string) call { return get("https://api.test/", "X-Api-Key", key, "Idempotency-Key", r.key) },
			func(key string) call { return get("https://api.test/", "Cookie", "session="+key) },
			func(key string) call {
				return get("https://api.test/" + r.key + "?q=" + r.key + "&key=" + key + "&a=%2f")
			},
			func(key string) call { return post("https://api.test/", formType, "text="+r.key+"&token="+key) },
			func(key string) call {
				return post("https://api.test/", partType, multipart("text", r.key, "token", key, "file", file))
			},
			func(key string) call {
				return post("https://api.test/", jsonType, `{ "text": "`+r.key+`", "files": {"token": "`+r.key+`"},  "api_key" : "`+key+`"}`)
			},
			func(key string) call { return post("https://api.test/", jsonType, `{"auth":{"token":"`+key+`"}}`) },
			func(key string) call {
				return get("https://api.test/hooks?token="+r.key, "Private-Token", key, "X-Object-Key", r.key)
			},
			func(key string) call { return get("https://api.test/hooks?private_token=" + key + "&token=" + r.key) },
			func(key string) call { return get("https://api.test/", "X-Shop-Key", key, "X-Author", r.key) },
			func(key string) call {
				return post("https://api.test/", jsonType, `{"key":"`+r.key+`"}`, "Authorization", "token "+key)
			},
		} {
			got, want := r.passes(build(r.key)), build(realKey)
			wanted := want.request(t.Context())
			for name := range wanted.Header {
				if got.Header.Get(name) != wanted.Header.Get(name) {
					t.Errorf("%v: %s arrived as %q", want, name, got.Header.Get(name))
				}
			}
			if got.RequestURI != wanted.URL.RequestURI() || got.body != want.body {
				t.Errorf("%v arrived as %s %.200q", want, got.RequestURI, got.body)
			}
		}

		if got := r.passes(get("https://bot.test/bot" + r.bot + "/send/" + r.bot)); got.RequestURI != "/bot"+realBot+"/send/"+r.bot {
			t.Errorf("the path arrived as %s", got.RequestURI)
		}
		if got := r.passes(post("https://old.test/", formType, "password="+r.phrase)); got.body != "password="+url.QueryEscape(realPhrase) {
			t.Errorf("the form arrived as %s", got.body)
		}
		got := r.passes(post("https://api.test/", jsonType, compress("gzip", `{"token":"`+r.key+`"}`), "Content-Encoding", "gzip"))
		if got.body != `{"token":"`+realKey+`"}` || got.Header.Get("Content-Encoding") != "" {
			t.Errorf("the compressed body arrived as %q", got.body)
		}
		if log := fmt.Sprint(r.records()); strings.Contains(log, realKey) || strings.Contains(log, realBot) {
			t.Error("the log holds a credential")
		}
	})
}

func TestQuotingTheEnvironmentPasses(t *testing.T) {
	r := newRig(t, allow("*"))
	body := `{"model":"m","messages":[{"role":"user","content":"KEY=` + r.key + `\nPRIVATE=` + r.private + `"},{"content":"` + r.private + `"}]}`
	for _, c := range []call{post("https://model.test/v1/messages", jsonType, body), post("https://api.test/v1/messages", jsonType, body, "X-Api-Key", r.key)} {
		if got := r.passes(c); got.body != body {
			t.Errorf("it arrived as %s", got.body)
		}
	}
}

func TestMisusedSurrogatesAreRefused(t *testing.T) {
	r := newRig(t, allow("*", "api.test:8443"))
	r.refused(get("https://web.test/", "Authorization", "Bearer "+r.key), "KEY is not a credential for web.test")
	r.refused(get("https://web.test/", "Authorization", basic("me:"+r.key)), "KEY is not a credential for web.test")
	r.refused(get("https://web.test/?api_key="+r.key), "KEY is not a credential for web.test")
	r.refused(post("https://mail.test/", jsonType, `{"token":"`+r.key+`"}`), "KEY is not a credential for mail.test")
	r.refused(get("http://api.test:8443/", "Authorization", "Bearer "+r.key), "KEY is not a credential for api.test")
	r.refused(get("http://api.test/", "Authorization", "Bearer "+r.key), "only over HTTPS")
	r.start(egress.Cell{})
	r.refused(get("https://api.test/", "Authorization", "Bearer "+r.key), "was not given")
}

func TestSomebodyElsesCredentialIsRefusedOnTheOwnersHosts(t *testing.T) {
	r := newRig(t, allow("*"))
	const why = "not the owner's"
	own := []string{"Authorization", "Bearer " + r.key}
	for _, c := range []call{
		get("https://api.test/", "Authorization", "Bearer other"),
		get("https://api.test/", "X-Api-Key", "other", own[0], own[1]),
		get("https://api.test/", own[0], own[1], own[0], "Bearer other"),
		get("https://api.test/", "Authorization", "Bearer "+strangers+" "+r.key),
		get("https://api.test/", "Authorization", basic(strangers+":"+r.key)),
		get("https://api.test/", "Authorization", basic(r.key+":another-persons-password")),
		get("https://api.test/?key=" + strangers),
		get("https://api.test/?access%5Ftoken=other"),
		post("https://api.test/", partType, multipart("token", "other"), own...),
		post("https://api.test/", jsonType, compress("zstd", `{"API_\u004bey":"other"}`), "Content-Encoding", "zstd"),
		get("https://bot.test/bot1:other/send"),
		get("https://bot.test//%62ot1:other/send"),
		get("https://bot.test/bot" + r.bot + "/../bot1:other/send"),
	} {
		r.refused(c, why)
	}
	r.refused(post("https://api.test/", jsonType, "?", "Content-Encoding", "br"), "cannot be checked")
	if got := r.passes(get("https://api.test/?pageToken=next&key=name", "Cookie", "session=other", "X-Csrf-Token", "x")); got.Header["Cookie"] != nil {
		t.Error("somebody else's cookie went out")
	}
	r.passes(get("https://web.test/", "Authorization", "Bearer "+strangers))
	r.start(egress.Cell{SessionSecrets: []string{"KEY"}})
	r.refused(get("https://api.test/", "Authorization", "Bearer "+strangers), why)
}

func TestEchoedCredentialsComeBackAsSurrogates(t *testing.T) {
	bothProtocols(t, allow("*"), func(t *testing.T, r *rig) {
		r.handle(func(w http.ResponseWriter, request *http.Request) {
			seen := request.Header.Get("Authorization")
			w.Header().Set("X-Seen", seen)
			w.Header().Set("X-"+realKey, "as a name")
			w.Header().Set("Set-Cookie", "session=real")
			switch how := request.URL.Path[1:]; how {
			case "plain":
				fmt.Fprint(w, seen)
			case "base64":
				fmt.Fprint(w, base64.StdEncoding.EncodeToString([]byte(seen)))
			case "chunks":
				w.Header().Set("Trailer", "X-Later")
				for _, c := range seen {
					fmt.Fprint(w, string(c))
					w.(http.Flusher).Flush()
					time.Sleep(time.Millisecond)
				}
				w.Header().Set("X-Later", seen)
			case "range":
				http.ServeContent(w, request, "a.txt", time.Time{}, strings.NewReader(seen))
			default:
				w.Header().Set("Content-Encoding", how)
				fmt.Fprint(w, compress(how, seen))
			}
		})
		for host, sent := range map[string]string{"api.test": "Bearer " + r.key, "old.test": basic("me:" + r.phrase)} {
			for _, how := range []string{"plain", "base64", "chunks", "range", "gzip", "deflate", "zstd"} {
				if how == "base64" && host == "old.test" {
					sent = "Token " + r.phrase
				}
				got, want := r.do(get("https://"+host+"/"+how, "Authorization", sent, "Accept-Encoding", "br, gzip", "Range", "bytes=0-20")), sent
				if how == "base64" {
					want = base64.StdEncoding.EncodeToString([]byte(sent))
				}
				if got.err != nil || got.body != want || got.header.Get("X-Seen") != sent || how == "chunks" && got.trailer.Get("X-Later") != sent ||
					got.header["Set-Cookie"] != nil || host == "api.test" && strings.Contains(strings.ToLower(fmt.Sprint(got)), strings.ToLower(realKey)) {
					t.Errorf("%s/%s: %+v", host, how, got)
				}
			}
		}
		if got := r.do(get("https://api.test/br", "Authorization", "Bearer "+r.key)); got.status != http.StatusBadGateway {
			t.Errorf("a response that cannot be read was passed on: %+v", got)
		}
	})
}

func TestLongDownloadsAreScrubbedAndOtherwiseWhole(t *testing.T) {
	bothProtocols(t, allow("*"), func(t *testing.T, r *rig) {
		file := func(key string) string { return strings.Repeat(strings.Repeat("\x00filler", 2341)+key, 200) }
		r.handle(func(w http.ResponseWriter, request *http.Request) {
			http.ServeContent(w, request, "", time.Time{}, strings.NewReader(file(realKey)))
		})
		got := r.do(get("https://api.test/", "Authorization", "Bearer "+r.key))
		if got.err != nil || got.body != file(r.key) || got.header.Get("Content-Length") != fmt.Sprint(len(got.body)) {
			t.Errorf("got %d bytes with %v, %v", len(got.body), got.header, got.err)
		}
	})
}

func TestABrokenServersWordsAreNotRepeated(t *testing.T) {
	r := newRig(t, allow("*"))
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		fmt.Fprintf(conn, "%s\r\n\r\n", request.RequestURI)
		conn.Close()
	})
	if got := r.do(get("https://api.test/?key=" + r.key)); got.status != http.StatusBadGateway || strings.Contains(got.body, realKey) {
		t.Errorf("got %+v", got)
	}
}

func TestCredentialsNeedAVerifiedServer(t *testing.T) {
	r := newRig(t, allow("*"))
	r.put(authd.Credential{Name: "KEY", Hosts: []string{"unnamed.test"}}, realKey)
	got := r.do(get("https://unnamed.test/", "Authorization", "Bearer "+r.key))
	if got.status != http.StatusBadGateway || !strings.Contains(got.body, "certificate") || len(r.arrived()) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAReplacedSecretHoldsAtOnce(t *testing.T) {
	r := newRig(t, allow("*"))
	c := get("https://api.test/", "Authorization", "Bearer "+r.key)
	r.passes(c)
	r.put(authd.Credential{Name: "KEY", Hosts: []string{"api.test"}, Public: true}, strangers)
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprint(w, request.Header.Get("Authorization") == "Bearer "+strangers, " "+strangers+" "+realKey)
	})
	if got := r.do(c); got.body != "true "+r.key+" "+r.key {
		t.Errorf("got %+v", got)
	}
}

func TestTheOwnersDataTaintsAndIsFiltered(t *testing.T) {
	r := newRig(t, unattended+allow("api.test", "mail.test")+"[[rule]]\nhost = \"web.test\"\nthen = \"allow\"\n")
	const sentence = "Your verification code is 482913."
	bodies := map[string]string{
		"text/plain": sentence, "text/html": "<p>" + sentence + "</p>", jsonType: `{"text": "` + sentence + `"}`,
		"application/x-ndjson": "{\"n\": 1}\n{\"text\": \"" + sentence + "\"}\n", "text/event-stream": "id: 1\ndata: Your verification code is\ndata: 482913\n\n",
	}
	const harmless = "{ \"order\":  \"Order 123456 has shipped\" }\n"
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		media := request.Header.Get("Accept")
		if w.Header().Set("Content-Type", media); request.URL.Path == "/harmless" {
			fmt.Fprint(w, harmless)
		} else {
			fmt.Fprint(w, bodies[media])
		}
	})
	if got := r.do(get("https://api.test/", "Authorization", "Bearer "+r.key, "Accept", "text/plain")); got.body != sentence || r.task.Tainted() != "" {
		t.Errorf("with a public credential: %+v, and tainted: %q", got, r.task.Tainted())
	}
	if got := r.do(get("https://web.test/")); got.status != http.StatusOK {
		t.Errorf("while clean: %+v", got)
	}
	for media := range bodies {
		got := r.do(get("https://mail.test/", "Authorization", "Bearer "+r.private, "Accept", media))
		if got.err != nil || strings.Contains(got.body, "482913") || !strings.Contains(got.body, "Your verification code is") || r.task.Tainted() == "" {
			t.Errorf("%s: %+v, and tainted: %q", media, got, r.task.Tainted())
		}
		if got := r.do(get("https://mail.test/harmless", "Authorization", "Bearer "+r.private, "Accept", media)); got.body != harmless {
			t.Errorf("%s: harmless text came as %q", media, got.body)
		}
	}
	r.refused(get("https://web.test/"), "does not hold for a tainted task")
}

func TestTextIsKnownWhateverItsLabel(t *testing.T) {
	r := newRig(t, allow("*"))
	const sentence = "Your verification code is 482913. " + realKey
	binary := "\x00\x01Your verification code is 482913."
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		if request.Header.Get("X-Range") != "" {
			request.Header.Set("Range", request.Header.Get("X-Range"))
		}
		http.ServeContent(w, request, "", time.Time{}, strings.NewReader(map[string]string{"/text": sentence, "/car": "BMW: " + sentence, "/binary": binary}[request.URL.Path]))
	})
	fetch := func(path string, header ...string) result {
		return r.do(get("https://mail.test"+path, append(header, "Authorization", "Bearer "+r.private)...))
	}
	for _, got := range []result{fetch("/text"), fetch("/text", "Range", "bytes=28-40")} {
		if got.status != http.StatusOK || strings.Contains(got.body, "913") || !strings.HasPrefix(got.body, "Your") || strings.Contains(got.body, realKey) {
			t.Errorf("text came as %+v", got)
		}
	}
	if got := fetch("/car"); !strings.HasPrefix(got.body, "BMW") || strings.Contains(got.body, "913") {
		t.Errorf("text that begins like a bitmap came as %+v", got)
	}
	if got := fetch("/text", "X-Range", "bytes=28-40"); got.status != http.StatusBadGateway {
		t.Errorf("a range by another header came as %+v", got)
	}
	if whole, part := fetch("/binary"), fetch("/binary", "Range", "bytes=2-5"); whole.body != binary || part.body != binary[2:6] {
		t.Errorf("a binary file came as %+v and %+v", whole, part)
	}
}

// A file store lets the client choose the type, and so may an API.
func TestALabelDoesNotKeepTextFromTheFilter(t *testing.T) {
	r := newRig(t, allow("*"))
	const sentence = "Your verification code is 482913."
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", request.Header.Get("Accept"))
		http.ServeContent(w, request, "", time.Time{}, strings.NewReader(request.URL.Query().Get("body")))
	})
	fetch := func(path, media, body string, header ...string) result {
		return r.do(get("https://mail.test"+path+"?body="+url.QueryEscape(body), append(header, "Authorization", "Bearer "+r.private, "Accept", media)...))
	}
	for _, media := range []string{"application/mbox", "application/sql", "image/png", "application/pdf", "application/x-git-upload-pack-result", "application/x-protobuf"} {
		for _, got := range []result{fetch("/", media, sentence), fetch("/", media, sentence, "Range", "bytes=26-31")} {
			if got.body != "Your verification code is [one-time code removed]." {
				t.Errorf("%s came as %+v", media, got)
			}
		}
	}
	message := wrapperspb.String(sentence + " " + realKey)
	got := fetch("/", "application/x-protobuf", string(must(proto.Marshal(message))))
	if err := proto.Unmarshal([]byte(got.body), message); err != nil || message.Value != "Your verification code is [one-time code removed]. "+r.private {
		t.Errorf("protobuf came as %+v", got)
	}
	for _, c := range [][3]string{
		{"/", "application/pdf", "%PDF-1.4\n" + sentence}, {"/", "application/zip", "PK\x03\x04" + sentence},
		{"/r.git/info/refs", "application/x-git-upload-pack-advertisement", "0025" + sentence}, {"/r.git/git-upload-pack", "application/x-git-upload-pack-result", "0025" + sentence},
	} {
		if got := fetch(c[0], c[1], c[2]); got.body != c[2] || got.header.Get("Content-Length") == "" {
			t.Errorf("%s, whose offsets have to hold, came as %+v", c[1], got)
		}
	}
}

func TestATokenThatTheServerMintsIsWithheld(t *testing.T) {
	r := newRig(t, allow("*"))
	r.handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", jsonType)
		fmt.Fprintf(w, `{"token": %q}`, strangers)
	})
	if got := r.do(post("https://api.test/tokens", jsonType, "{}", "Authorization", "Bearer "+r.key)); !strings.HasPrefix(got.body, `{"token": "ghp_withheld`) {
		t.Errorf("got %+v", got)
	}
}

func TestASecondCredentialIsNotStoredUnasked(t *testing.T) {
	r := newRig(t, unattended+allow("*"))
	second := r.put(authd.Credential{Name: "SECOND", Hosts: []string{"api.test"}, Public: true}, realPhrase)
	r.start(egress.Cell{Secrets: []string{"KEY", "SECOND"}})
	r.refused(post("https://api.test/hooks", jsonType, `{"secret": "`+second+`"}`, "Authorization", "Bearer "+r.key), "two credentials")
	r.refused(post("https://api.test/hooks?private_token="+r.key+"&token="+second, jsonType, "{}"), "two credentials")
	r.passes(post("https://api.test/", jsonType, "{}", "Authorization", "Bearer "+r.key, "X-Application-Key", second))
	r.passes(get("https://api.test/?key=" + r.key + "&token=" + second))
}

func TestATaskWithoutACredentialIsNotEchoedIt(t *testing.T) {
	r := newRig(t, allow("*"))
	r.handle(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, realKey) })
	r.start(egress.Cell{})
	if got := r.do(get("https://api.test/")); got.body != r.key {
		t.Errorf("got %+v", got)
	}
}

func TestWithoutTheVaultNothingGoesToACredentialsHost(t *testing.T) {
	r := newRig(t, allow("*"))
	check(t, r.vault.Close())
	if got := r.do(get("https://api.test/")); got.status != http.StatusBadGateway || !strings.Contains(got.body, "vault") || len(r.arrived()) > 0 {
		t.Errorf("got %+v", got)
	}
	r.passes(get("https://web.test/"))
}

func TestAnEditHoldsForARequestWhoseBodyIsStillComing(t *testing.T) {
	r := newRig(t, allow("mail.test")+"public = true\n")
	r.handle(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Your verification code is 482913.") })
	c := post("https://mail.test/", "text/plain", "?", "Authorization", "Bearer "+r.private, "Expect", "100-continue")
	if got := r.do(c); !strings.Contains(got.body, "482913") {
		t.Fatalf("a public response came as %+v", got)
	}
	r.client.Transport.(*http.Transport).ExpectContinueTimeout = time.Minute
	edit := &httptrace.ClientTrace{Got100Continue: func() {
		r.configure(allow("mail.test"))
		r.rules() // which waits for the file to rest
	}}
	if got := r.send(c.request(httptrace.WithClientTrace(t.Context(), edit))); got.status != http.StatusOK || strings.Contains(got.body, "482913") {
		t.Errorf("after the edit it came as %+v", got)
	}
}
