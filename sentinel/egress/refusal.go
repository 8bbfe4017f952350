package egress

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
)

func (x *exchange) refuse(reason string) {
	x.reply(http.StatusForbidden, x.gate.refuse(x.request, reason).Reply)
}

// fail reports that a request got no response, in Gatehouse's own words.
func (x *exchange) fail(err error) {
	if refused, ok := errors.AsType[*refusedAddress](err); ok {
		x.refuse(refused.reason)
		return
	}
	message, own := errors.AsType[ownError](err)
	switch {
	case x.request.ID == "" && own: // there has been no verdict
		x.refuse(string(message))
		return
	case errors.Is(err, sentinel.ErrCut):
		x.reply(http.StatusForbidden, proto.Reply{Status: proto.Denied, ID: x.request.ID, Message: "Gatehouse cut this request off, since it is no longer allowed. Tell the owner if you need it."})
		return
	case !own:
		message = ownError("the connection to " + x.host + " failed or was cut; if the request has an effect, check whether it happened before you repeat it")
	}
	x.reply(http.StatusBadGateway, proto.Reply{Status: proto.Error, ID: x.request.ID, Message: "Gatehouse has no response to pass on: " + string(message) + "."})
}

// reply answers in Gatehouse's own voice, in a form that the client will show.
func (x *exchange) reply(status int, reply proto.Reply) {
	body, _ := json.Marshal(reply) // it is only text
	body, media := append(body, '\n'), "application/json"
	if strings.HasPrefix(x.r.UserAgent(), "git/") {
		media = "text/plain; charset=utf-8" // git prints no other body
		x.tellForGit(reply.Message)
	}
	header := x.w.Header()
	header.Set("Content-Type", media)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", "no-store")
	if framed(x.header) {
		header.Set("Grpc-Message", reply.Message) // gRPC clients show this, and not the body
	}
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body) // the client may have gone
}

// maxNotices keeps a task from flooding its caller's terminal.
const maxNotices = 100

// tellForGit passes on the reason for a refused push, since git drops the body of a failed POST.
func (x *exchange) tellForGit(message string) {
	if tell := x.gate.cell.Tell; tell != nil && x.r.Method == http.MethodPost && x.gate.notices.Add(1) <= maxNotices {
		tell("git does not show the answer to its request to " + x.host + ": " + message)
	}
}
