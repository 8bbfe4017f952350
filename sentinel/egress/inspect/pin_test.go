package inspect

import (
	"net/http"
	"slices"
	"testing"

	"github.com/gatehouse/gatehouse/sentinel/policy"
)

func TestAPinNeedsTheFieldThatTheServerReads(t *testing.T) {
	const json, form = "application/json", "application/x-www-form-urlencoded"
	for _, c := range []struct {
		name, query, media, body string
		allowed                  bool
	}{
		{"private", "", json, `{"private": true}`, true},
		{"private", "private=true", "", "", true},
		{"private", "", form, "a=1&private=true", true},
		{"repo.isPrivate", "", json, `{"repo": [{"isPrivate": true}]}`, true},
		{"repo.isPrivate", "", form, "repo%5BisPrivate%5D=true", true},
		{"private", "", json, `{"PRIVATE": true}`, false},
		{"private", "", json, `{" private": true}`, false},
		{"private", "", json, `{"private[0]": true}`, false},
		{"private", "private=true", json, `{}`, false},
		{"private", "", form, "a=1;private=true", false},
		{"private", "", form, `{"a": "&private=true&"}`, false},
		{"private", "", json, `[{"private": true}, {}]`, false},
		{"repo.isPrivate", "", json, `{"repo.isPrivate": true}`, false},
		{"repo.isPrivate", "", json, `{"repo": {"isPrivate": true}, "repo": {}}`, false},
	} {
		for _, then := range []policy.Verdict{policy.Allow, policy.Deny} {
			rules := policy.New(policy.Settings{Rules: []policy.Rule{
				{Host: policy.HostPattern{Name: "a.test"}, Body: map[string][]string{c.name: {"true"}}, Then: then},
			}})
			r := Read(&Request{Method: "POST", Path: "/", Query: c.query, Header: http.Header{"Content-Type": {c.media}}, Body: []byte(c.body)})
			r.Pin(rules.PinnedFields("a.test"))
			r.Action.Protocol, r.Action.Host, r.Action.Port = policy.HTTPS, "a.test", 443
			if got := rules.Decide(&r.Action, policy.Situation{}).Verdict; (got == then) != (c.allowed || then == policy.Deny) {
				t.Errorf("%+v under %s: %s", c, then, got)
			}
		}
	}
}

func TestAFileGivenByLinkIsARemote(t *testing.T) {
	body := `{"model": "m", "messages": [{"file": {"file_data": "https://a.test/x.pdf"}}, {"file_data": "data:a/b;base64,AA"}, {"file_data": "AA"}]}`
	r := Read(&Request{Method: "POST", Path: "/chat/completions", Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body)})
	if !slices.Equal(r.Remotes, []Remote{{"https://a.test/x.pdf", "GET"}}) {
		t.Errorf("got %v", r.Remotes)
	}
}
