package calendar

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-ical"
	"github.com/emersion/go-webdav/caldav"

	"github.com/gatehouse/gatehouse/classifiers"
	"github.com/gatehouse/gatehouse/connectors"
)

const (
	maxEvents = 500
	maxPeriod = 2 * 366 * 24 * time.Hour
	maxText   = 8 << 10
)

type calendarInfo struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	ReadOnly bool   `json:"read_only,omitempty"`
}

type listResult struct {
	Calendars []calendarInfo `json:"calendars"`
}

func list(ctx context.Context, call *connectors.Call, _ connectors.Account) (listResult, error) {
	result := listResult{Calendars: []calendarInfo{}}
	a, err := open(call)
	if err != nil {
		return result, err
	}
	calendars, err := a.calendars(ctx, "")
	for _, c := range calendars {
		result.Calendars = append(result.Calendars, calendarInfo{path.Base(c.Path), c.Name, c.ReadOnly})
	}
	return result, err
}

// zoneArg is the argument that says where the owner is.
type zoneArg struct {
	connectors.Account
	TimeZone string `json:"time_zone,omitempty" jsonschema:"such as Europe/Berlin, for results and for times with no offset; the machine's unless given"`
}

func (z zoneArg) place() (*time.Location, error) {
	place, err := time.LoadLocation(cmp.Or(z.TimeZone, "Local"))
	if err != nil {
		return nil, connectors.Fail("That time_zone is not known; write it like Europe/Berlin.", nil)
	}
	return place, nil
}

func parseTime(text string, place *time.Location) (t time.Time, allDay bool, err error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, text, place); err == nil {
			return t.In(place), layout == time.DateOnly, nil
		}
	}
	return t, false, connectors.Fail("A time cannot be read; write it like 2027-01-31T14:00:00+01:00, 2027-01-31T14:00 or 2027-01-31.", nil)
}

type periodArgs struct {
	zoneArg
	From     string `json:"from,omitempty" jsonschema:"a date or a time; now unless given"`
	To       string `json:"to,omitempty" jsonschema:"where the period ends, not included; 30 days later unless given, and at most two years"`
	Calendar string `json:"calendar,omitempty" jsonschema:"an id or a name from calendar.list; all unless given"`
}

// agenda is what takes place in a period.
type agenda struct {
	from, to time.Time
	events   []event
	// unreadable counts the events whose times cannot be worked out.
	unreadable int
}

type attendee struct {
	Address string `json:"address"`
	Answer  string `json:"answer"`
}

type event struct {
	ID string `json:"id"`
	// Occurrence names this one of an event that repeats.
	Occurrence  string     `json:"occurrence,omitempty"`
	Calendar    string     `json:"calendar_id"`
	Title       string     `json:"title"`
	Start       string     `json:"start"`
	End         string     `json:"end"`
	Location    string     `json:"location,omitempty"`
	Description string     `json:"description,omitempty"`
	Organizer   string     `json:"organizer,omitempty"`
	Attendees   []attendee `json:"attendees,omitempty"`
	Busy        bool       `json:"busy"`

	start, end time.Time
}

func (args periodArgs) agenda(ctx context.Context, call *connectors.Call) (*agenda, error) {
	place, err := args.place()
	if err != nil {
		return nil, err
	}
	from, _, fromErr := parseTime(cmp.Or(args.From, time.Now().Format(time.RFC3339)), place)
	to, _, toErr := parseTime(cmp.Or(args.To, from.AddDate(0, 0, 30).Format(time.RFC3339)), place)
	a, err := open(call)
	if err := cmp.Or(fromErr, toErr, err); err != nil {
		return nil, err
	}
	if !to.After(from) || to.Sub(from) > maxPeriod {
		return nil, connectors.Fail("The period has to end after it starts, and within two years.", nil)
	}
	calendars, err := a.calendars(ctx, args.Calendar)
	g := &agenda{from: from, to: to, events: []event{}}
	for _, c := range calendars {
		err = cmp.Or(err, g.add(ctx, a, c))
	}
	slices.SortStableFunc(g.events, func(a, b event) int { return a.start.Compare(b.start) })
	return g, err
}

// add works the occurrences out here, since servers differ in whether and how
// they do. It asks for a wider period, since they also misread time zones.
func (g *agenda) add(ctx context.Context, a *account, c caldav.Calendar) error {
	files, err := a.QueryCalendar(ctx, c.Path, &caldav.CalendarQuery{
		CompRequest: caldav.CalendarCompRequest{Name: ical.CompCalendar, AllProps: true, AllComps: true},
		CompFilter: caldav.CompFilter{Name: ical.CompCalendar, Comps: []caldav.CompFilter{
			{Name: ical.CompEvent, Start: g.from.AddDate(0, 0, -2).UTC(), End: g.to.AddDate(0, 0, 2).UTC()}}},
	})
	var some interface{ Unwrap() []error } // the library's list of files that it could not read
	if errors.As(err, &some) && files != nil {
		g.unreadable += len(some.Unwrap())
	} else if err != nil {
		return err
	}
	for _, file := range files {
		occurrences, err := newSeries(file.Data, g.from.Location()).between(g.from, g.to)
		if err != nil {
			g.unreadable++
		}
		shown := map[*ical.Component]event{}
		for _, o := range occurrences {
			if _, ok := shown[o.Component]; !ok {
				shown[o.Component], _ = show(o.Component, a.call.Settings.Account)
			}
			e := shown[o.Component]
			e.ID, e.Calendar, e.Occurrence, e.start, e.end = a.idOf(file.Path), path.Base(c.Path), o.key, o.start.instant(), o.end
			e.Start, e.End = format(e.start.In(g.from.Location()), o.start.allDay), format(e.end.In(g.from.Location()), o.start.allDay)
			g.events = append(g.events, e)
		}
	}
	return nil
}

func format(t time.Time, allDay bool) string {
	if allDay {
		return t.Format(time.DateOnly)
	}
	return t.Format(time.RFC3339)
}

// show filters an event. Sentinel does so again, but search has to match against filtered text.
func show(c *ical.Component, owner string) (e event, hadSecret bool) {
	e = event{Title: text(c, ical.PropSummary), Location: text(c, ical.PropLocation), Description: text(c, ical.PropDescription),
		Organizer: address(c.Props.Get(ical.PropOrganizer)), Busy: !strings.EqualFold(value(c, ical.PropTransparency), "TRANSPARENT")}
	removed := classifiers.RemoveCodesFrom(&e.Title, []*string{&e.Description, &e.Location}, nil)
	for _, field := range []*string{&e.Title, &e.Description, &e.Location} {
		*field = strings.ToValidUTF8((*field)[:min(len(*field), maxText)], "")
	}
	for _, prop := range c.Props.Values(ical.PropAttendee) {
		person := attendee{address(&prop), strings.ToLower(cmp.Or(prop.Params.Get(ical.ParamParticipationStatus), "needs-action"))}
		e.Attendees, e.Busy = append(e.Attendees, person), e.Busy && person != attendee{strings.ToLower(owner), "declined"}
	}
	return e, len(removed) > 0
}

type searchArgs struct {
	periodArgs
	Query string `json:"query,omitempty" jsonschema:"words that must all occur in the title, the description, the location or the people"`
}

type searchResult struct {
	Events []event `json:"events"`
	// More says that the period has more than were listed.
	More       bool `json:"more,omitempty"`
	Unreadable int  `json:"unreadable,omitempty"`
}

func search(ctx context.Context, call *connectors.Call, args searchArgs) (searchResult, error) {
	g, err := args.agenda(ctx, call)
	if err != nil {
		return searchResult{}, err
	}
	words := strings.Fields(strings.ToLower(args.Query))
	found := slices.DeleteFunc(g.events, func(e event) bool {
		all := []string{e.Title, e.Description, e.Location, e.Organizer}
		for _, person := range e.Attendees {
			all = append(all, person.Address)
		}
		text := strings.ToLower(strings.Join(all, "\n"))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
	return searchResult{found[:min(len(found), maxEvents)], len(found) > maxEvents, g.unreadable}, nil
}

type freeArgs struct {
	periodArgs
	Minutes int `json:"minutes,omitempty" jsonschema:"the shortest gap to list"`
}

type gap struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

type freeResult struct {
	Free []gap `json:"free"`
	// Unreadable counts events that may take up some of that time.
	Unreadable int `json:"unreadable,omitempty"`
}

func free(ctx context.Context, call *connectors.Call, args freeArgs) (freeResult, error) {
	g, err := args.agenda(ctx, call)
	if err != nil {
		return freeResult{}, err
	}
	result, since := freeResult{[]gap{}, g.unreadable}, g.from
	for _, e := range append(g.events, event{Busy: true, start: g.to, end: g.to.Add(time.Second)}) {
		if !e.Busy || !e.end.After(e.start) {
			continue
		}
		if e.start.After(since) && e.start.Sub(since).Minutes() >= float64(args.Minutes) {
			result.Free = append(result.Free, gap{since.In(g.from.Location()), e.start.In(g.from.Location())})
		}
		if e.end.After(since) {
			since = e.end
		}
	}
	return result, nil
}
