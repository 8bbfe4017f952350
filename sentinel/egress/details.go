package egress

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/egress/inspect"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// origin is scheme://host, with the port unless it is the scheme's own.
func origin(a *policy.Action) string {
	host := net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port)))
	if a.Protocol == policy.HTTPS && a.Port == 443 || a.Protocol == policy.HTTP && a.Port == 80 {
		host = host[:strings.LastIndexByte(host, ':')]
	}
	return string(a.Protocol) + "://" + host
}

// summary leaves the query out, since it goes into the log.
func summary(a *policy.Action) string {
	text := a.Method + " " + origin(a) + a.Path
	if operation := a.Operation(); operation != "" {
		return text + " (" + operation + ")"
	}
	return text
}

// details keeps only as much of the report as the owner would be shown.
func (x *exchange) details(report *inspect.Report) func() []proto.Detail {
	start, size := report.Body, int64(len(report.Body))
	if len(start) > memoryBody {
		start = bytes.Clone(start[:memoryBody])
	}
	unreadable := report.Unreadable
	return func() (details []proto.Detail) {
		add := func(label, value string) { details = append(details, proto.Detail{Label: label, Value: value}) }
		a := &x.request.Action
		add("Request", a.Method+" "+origin(a)+x.path+x.query)
		for _, c := range x.swaps.used {
			add("Credential", c.Name)
		}
		for _, remote := range x.remotes {
			add("The server will reach", cmp.Or(remote.URL, "any site that the model chooses"))
		}
		if a.Push != nil {
			for _, ref := range a.Push.Refs {
				add("Ref", ref.Name+map[bool]string{true: " (force: it may lose commits)"}[ref.Force])
			}
		}
		var headers []string
		for _, name := range slices.Sorted(maps.Keys(x.header)) {
			for _, value := range x.header[name] {
				headers = append(headers, name+": "+value)
			}
		}
		add("Headers", strings.Join(headers, "\n"))
		if unreadable {
			size = x.body.size
		}
		switch {
		case x.partial || inspect.WebSocket(x.header):
			add("Not shown", "This is a stream. What follows on it is sent without being shown.")
		case size > 0 && !textual(start):
			add("Not shown", fmt.Sprintf("The body is %d bytes that are not text.", size))
		case size > int64(len(start)):
			add("Not shown", fmt.Sprintf("The body has %d bytes, and only the first %d are below.", size, len(start)))
		}
		if textual(start) {
			add("Body", strings.ToValidUTF8(string(start), ""))
		}
		return details
	}
}

// textual allows for a last character that has been cut in two.
func textual(data []byte) bool {
	for cut := 0; cut < utf8.UTFMax && len(data) == memoryBody-cut && !utf8.Valid(data); cut++ {
		data = data[:len(data)-1]
	}
	return len(data) > 0 && utf8.Valid(data) && bytes.IndexByte(data, 0) < 0
}
