package calendar

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-ical"
)

func TestOccurrences(t *testing.T) {
	from, to := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC), time.Date(2027, 4, 1, 0, 0, 0, 0, time.UTC)
	for lines, want := range map[string]string{
		"DTSTART;TZID=Pacific Standard Time:20270307T090000|RRULE:FREQ=WEEKLY;COUNT=2":             "03-07T17 03-14T16",
		"DTSTART;TZID=Tokyo Standard Time:20270302T080000|RRULE:FREQ=DAILY;UNTIL=20270302T230000Z": "03-01T23 03-02T23",
		"DTSTART;VALUE=DATE:19800315|RRULE:FREQ=YEARLY":                                            "03-15T00",
		"DTSTART;VALUE=DATE:20270225|DTEND;VALUE=DATE:20270302":                                    "02-25T00",
		"DTSTART;VALUE=DATE:20270228":                                                              "",
		"DTSTART:20270129T100000Z|RRULE:FREQ=MONTHLY;BYDAY=-1FR|RDATE:20270303T100000Z":            "03-26T10 03-03T10",
		"DTSTART:20270301T100000|RRULE:FREQ=DAILY;UNTIL=20270303|EXDATE;VALUE=DATE:20270302":       "03-01T10 03-03T10",
		"DTSTART:20270301T100000Z|STATUS:CANCELLED":                                                "",
		"DTSTART:19700101T000000Z|RRULE:FREQ=SECONDLY":                                             "unreadable",
		"DTSTART;TZID=Nowhere:20270301T100000":                                                     "unreadable",
	} {
		file, err := ical.NewDecoder(strings.NewReader(strings.ReplaceAll("BEGIN:VCALENDAR|BEGIN:VEVENT|"+lines+"|END:VEVENT|END:VCALENDAR|", "|", "\r\n"))).Decode()
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		occurrences, err := newSeries(file, time.UTC).between(from, to)
		for _, o := range occurrences {
			got = append(got, o.start.instant().UTC().Format("01-02T15"))
		}
		if err != nil {
			got = []string{"unreadable"}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, %v", lines, got, err)
		}
	}
}

func TestAZoneThatIsWrittenReadsTheSame(t *testing.T) {
	random, from := rand.New(rand.NewPCG(1, 2)), time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, name := range []string{"Eastern", "W. Europe", "India", "New Zealand", "Cen. Australia"} {
		place, err := time.LoadLocation(windowsZone(name + " Standard Time"))
		if err != nil || place == time.UTC {
			t.Fatalf("%s is not known: %v", name, err)
		}
		defined, err := zoneDefined(define(place, from))
		if err != nil {
			t.Fatal(err)
		}
		for range 500 {
			if wall := from.AddDate(0, 0, random.IntN(3650)); !defined(wall).Equal(zoneAt(place)(wall)) {
				t.Fatalf("%s in %s is %s", wall, place, defined(wall))
			}
		}
	}
}
