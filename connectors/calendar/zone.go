package calendar

import (
	"fmt"
	"strings"
	"time"

	"github.com/emersion/go-ical"
)

// A wall time is what a clock shows. It is kept in a time.Time that says UTC,
// since a series repeats by the clock whatever the offset does.
const wallLayout = "20060102T150405"

// zone turns a wall time into an instant.
type zone func(wall time.Time) time.Time

func zoneAt(place *time.Location) zone {
	return func(w time.Time) time.Time {
		return time.Date(w.Year(), w.Month(), w.Day(), w.Hour(), w.Minute(), w.Second(), 0, place)
	}
}

func wallOf(t time.Time) time.Time { return zoneAt(time.UTC)(t) }

// zoneNamed prefers the system's rules, which are kept current, to the file's own.
func zoneNamed(name string, file *ical.Calendar) (zone, error) {
	for _, known := range []string{windowsZone(name), strings.TrimPrefix(name, "/")} {
		if place, err := time.LoadLocation(known); err == nil && known != "" {
			return zoneAt(place), nil
		}
	}
	for _, child := range file.Children {
		if child.Name == ical.CompTimezone && text(child, ical.PropTimezoneID) == name && len(child.Children) > 0 {
			return zoneDefined(child)
		}
	}
	return nil, fmt.Errorf("the time zone %q is not known", name)
}

// zoneDefined reads a VTIMEZONE: the offset is that of the latest onset.
func zoneDefined(definition *ical.Component) (zone, error) {
	type onset struct {
		wall   time.Time
		offset int
	}
	var onsets []onset
	for _, observance := range definition.Children {
		start, startErr := time.Parse(wallLayout, value(observance, ical.PropDateTimeStart))
		sample, err := time.Parse("-0700", fmt.Sprintf("%.5s", value(observance, ical.PropTimezoneOffsetTo)))
		if err != nil || startErr != nil {
			return nil, fmt.Errorf("the time zone %q is malformed", text(definition, ical.PropTimezoneID))
		}
		_, offset := sample.Zone()
		if start.Year() < 1970 { // Outlook starts in 1601, further back than a rule can run from
			start = start.AddDate(1970-start.Year(), 0, 0)
		}
		walls, err := repeat(value(observance, ical.PropRecurrenceRule), start, zoneAt(time.UTC), time.Time{}, time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))
		if err != nil {
			return nil, err
		}
		for _, date := range values(observance, ical.PropRecurrenceDates) {
			if wall, err := time.Parse(wallLayout, date.Value); err == nil {
				walls = append(walls, wall)
			}
		}
		for _, wall := range walls {
			onsets = append(onsets, onset{wall, offset})
		}
	}
	if len(onsets) == 0 {
		return nil, fmt.Errorf("the time zone %q is empty", text(definition, ical.PropTimezoneID))
	}
	return func(wall time.Time) time.Time {
		latest := onset{offset: onsets[0].offset}
		for _, o := range onsets {
			if !o.wall.After(wall) && o.wall.After(latest.wall) {
				latest = o
			}
		}
		return zoneAt(time.FixedZone("", latest.offset))(wall)
	}, nil
}

// define writes a VTIMEZONE for the twenty years from a time on.
func define(place *time.Location, from time.Time) *ical.Component {
	definition := ical.NewComponent(ical.CompTimezone)
	set(definition, ical.PropTimezoneID, place.String())
	for t := from.In(place).AddDate(0, 0, -1); !t.IsZero() && t.Year() < from.Year()+20; _, t = t.ZoneBounds() {
		observance, before := ical.NewComponent(ical.CompTimezoneStandard), t.Add(-time.Second)
		if t.IsDST() {
			observance.Name = ical.CompTimezoneDaylight
		}
		set(observance, ical.PropDateTimeStart, wallOf(before).Add(time.Second).Format(wallLayout))
		set(observance, ical.PropTimezoneOffsetFrom, before.Format("-0700"))
		set(observance, ical.PropTimezoneOffsetTo, t.Format("-0700"))
		definition.Children = append(definition.Children, observance)
		if _, next := t.ZoneBounds(); !next.After(t) {
			break
		}
	}
	return definition
}

// windowsZone knows the commonest of Windows' names. Outlook defines the rest in the file.
func windowsZone(name string) string {
	const table = `
Hawaiian=Pacific/Honolulu|Alaskan=America/Anchorage|Pacific=America/Los_Angeles|US Mountain=America/Phoenix|Mountain=America/Denver|
Central=America/Chicago|Canada Central=America/Regina|Central America=America/Guatemala|Eastern=America/New_York|
US Eastern=America/Indiana/Indianapolis|SA Pacific=America/Bogota|Atlantic=America/Halifax|Venezuela=America/Caracas|
SA Western=America/La_Paz|Pacific SA=America/Santiago|Newfoundland=America/St_Johns|E. South America=America/Sao_Paulo|
Argentina=America/Argentina/Buenos_Aires|Azores=Atlantic/Azores|GMT=Europe/London|Greenwich=Atlantic/Reykjavik|Morocco=Africa/Casablanca|
W. Europe=Europe/Berlin|Central Europe=Europe/Budapest|Romance=Europe/Paris|Central European=Europe/Warsaw|W. Central Africa=Africa/Lagos|
GTB=Europe/Bucharest|FLE=Europe/Helsinki|E. Europe=Europe/Chisinau|Egypt=Africa/Cairo|South Africa=Africa/Johannesburg|Israel=Asia/Jerusalem|
Turkey=Europe/Istanbul|Arab=Asia/Riyadh|Arabic=Asia/Baghdad|Russian=Europe/Moscow|E. Africa=Africa/Nairobi|Iran=Asia/Tehran|Arabian=Asia/Dubai|
Pakistan=Asia/Karachi|West Asia=Asia/Tashkent|India=Asia/Kolkata|Sri Lanka=Asia/Colombo|Nepal=Asia/Kathmandu|Bangladesh=Asia/Dhaka|
SE Asia=Asia/Bangkok|China=Asia/Shanghai|Singapore=Asia/Singapore|Taipei=Asia/Taipei|W. Australia=Australia/Perth|Tokyo=Asia/Tokyo|
Korea=Asia/Seoul|Cen. Australia=Australia/Adelaide|AUS Central=Australia/Darwin|E. Australia=Australia/Brisbane|
AUS Eastern=Australia/Sydney|Tasmania=Australia/Hobart|New Zealand=Pacific/Auckland`
	for entry := range strings.SplitSeq(table, "|") {
		if windows, place, _ := strings.Cut(strings.TrimSpace(entry), "="); windows+" Standard Time" == name {
			return place
		}
	}
	return ""
}
