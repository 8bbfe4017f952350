// Package calendar is the connector for one CalDAV account. It is written as
// any plugin is: its requests go through the proxy, under its calls' tickets.
package calendar

import (
	"strings"

	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

// Connector offers the calendar tools. Their requests depend on the account; see [Tools].
func Connector() *connectors.Connector { return connector("") }

// Tools are the tools of an account whose calendars are in the folder at home.
func Tools(home string) []proto.Tool { return connector(home).Manifest().Tools }

func connector(home string) *connectors.Connector {
	c, home := connectors.New("calendar"), strings.TrimSuffix(home, "/")
	read := func(name, description string) proto.Tool {
		return proto.Tool{Name: name, Description: description, Class: proto.Read, Requests: []string{"PROPFIND " + home + "/**", "REPORT " + home + "/**"}}
	}
	// A write reaches only events, and never a whole calendar.
	write := func(name, description string, methods ...string) proto.Tool {
		tool := proto.Tool{Name: name, Description: description, Class: proto.Write, Lookups: proto.Read, Requests: []string{"PROPFIND " + home + "/**"}}
		for _, method := range append(methods, "GET") {
			tool.Requests = append(tool.Requests, method+" "+home+"/*/*")
		}
		return tool
	}
	connectors.Add(c, read("calendar.list", "Lists the owner's calendars."), list)
	connectors.Add(c, read("calendar.search", "Lists the events in a period, with each occurrence of those that repeat."), search)
	connectors.Add(c, read("calendar.free", "Lists the times in a period at which the owner has no event."), free)
	connectors.Add(c, write("calendar.create", "Adds an event. Attendees are sent an invitation.", "PUT"), create)
	connectors.Add(c, write("calendar.update", "Changes an event, or one occurrence of it. Attendees are told.", "PUT"), update)
	connectors.Add(c, write("calendar.delete", "Deletes an event, or one occurrence of it. Attendees are told.", "PUT", "DELETE"), remove)
	connectors.Add(c, write("calendar.answer", "Accepts or declines an invitation. The organizer is told.", "PUT"), answer)
	return c
}
