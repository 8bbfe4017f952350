package calendar

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/emersion/go-ical"
	"github.com/emersion/go-webdav/caldav"

	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

type doer func(*http.Request) (*http.Response, error)

func (d doer) Do(r *http.Request) (*http.Response, error) { return d(r) }

// signIn uses a password, or with no login an access token.
func signIn(r *http.Request, login, password string) *http.Request {
	if r.Header.Set("Authorization", "Bearer "+password); login != "" {
		r.SetBasicAuth(login, password)
	}
	return r
}

// Discover tests a sign-in, and gives the URL of the folder that holds the
// account's calendars. Its errors quote nothing, since a server may echo the password.
func Discover(ctx context.Context, transport http.RoundTripper, server *url.URL, login, password string) (string, error) {
	problem := fmt.Errorf("%s does not offer CalDAV at that address; check the --url", server.Host)
	moved := ""
	do := doer(func(r *http.Request) (*http.Response, error) {
		response, err := transport.RoundTrip(signIn(r, login, password))
		switch {
		case errors.As(err, new(*tls.CertificateVerificationError)):
			problem = fmt.Errorf("the certificate of %s is not trusted; check the server's name, or add its CA to network.roots", server.Host)
		case err != nil:
			problem = fmt.Errorf("cannot reach %s over HTTPS; check the server's name and port", server.Host)
		case response.StatusCode == http.StatusUnauthorized:
			problem = fmt.Errorf("%s refused the sign-in; check the password (many providers want an app password), and give --login if the name is not your address", server.Host)
		default:
			if to, err := response.Location(); err == nil {
				moved = to.Path // but never to another host
			}
		}
		return response, err
	})
	for starts, tries := []string{server.Path, "/.well-known/caldav"}, 0; len(starts) > 0 && tries < 5; tries++ {
		moved = ""
		if home, err := findHome(ctx, do, at(server, starts[0])); err == nil {
			return at(server, strings.TrimSuffix(home, "/")+"/"), nil
		}
		if starts = starts[1:]; moved != "" {
			starts = slices.Insert(starts, 0, moved)
		}
	}
	return "", problem
}

func findHome(ctx context.Context, do doer, start string) (string, error) {
	client, err := caldav.NewClient(do, start)
	if err != nil {
		return "", err
	}
	principal, err := client.FindCurrentUserPrincipal(ctx)
	if err != nil {
		return "", err
	}
	return client.FindCalendarHomeSet(ctx, principal)
}

func at(server *url.URL, path string) string {
	return (&url.URL{Scheme: server.Scheme, Host: server.Host, Path: path}).String()
}

// account is the owner's server, during one call.
type account struct {
	*caldav.Client
	call *connectors.Call
	home *url.URL
}

func open(call *connectors.Call) (a *account, err error) {
	a = &account{call: call}
	if a.home, err = url.Parse(call.Settings.Server); err != nil {
		return nil, err
	}
	a.Client, err = caldav.NewClient(doer(func(r *http.Request) (*http.Response, error) { return a.do(r, proto.Proposal{}) }), call.Settings.Server)
	return a, err
}

func (a *account) do(r *http.Request, proposal proto.Proposal) (*http.Response, error) {
	response, err := a.call.DoAs(signIn(r, a.call.Settings.Login, a.call.Settings.Surrogate), proposal)
	switch {
	case err == nil && response.StatusCode == http.StatusPreconditionFailed:
		response.Body.Close()
		return nil, connectors.Fail("The event has changed meanwhile, so nothing was done; look at it again.", nil)
	case err == nil && response.StatusCode == http.StatusNotFound:
		response.Body.Close()
		return nil, errNoEvent()
	}
	return connectors.Expect(response, err)
}

func errNoEvent() error {
	return connectors.Fail("There is no such event; calendar.search gives the current ids.", nil)
}

// calendars lists those that hold events: all, or the one with the given name.
func (a *account) calendars(ctx context.Context, name string) ([]caldav.Calendar, error) {
	all, err := a.FindCalendars(ctx, a.home.Path)
	all = slices.DeleteFunc(all, func(c caldav.Calendar) bool {
		return len(c.SupportedComponentSet) > 0 && !slices.Contains(c.SupportedComponentSet, ical.CompEvent) ||
			name != "" && name != path.Base(c.Path) && !strings.EqualFold(name, c.Name)
	})
	if err == nil && len(all) == 0 && name != "" {
		err = connectors.Fail("There is no such calendar; calendar.list names those that exist.", nil)
	}
	return all, err
}

// idOf is one long word, which the filter for codes has no reason to touch.
func (a *account) idOf(file string) string {
	return "e" + hex.EncodeToString([]byte(strings.TrimPrefix(file, a.home.Path)))
}

// load fetches the file that holds an event and its changed occurrences.
func (a *account) load(ctx context.Context, id string) (*caldav.CalendarObject, error) {
	name, err := hex.DecodeString(strings.TrimPrefix(id, "e"))
	if err != nil || path.Clean("/"+string(name)) != "/"+string(name) || bytes.Count(name, []byte("/")) != 1 {
		return nil, errNoEvent()
	}
	file, err := a.GetCalendarObject(ctx, a.home.Path+string(name))
	if err == nil && len(file.Data.Events()) == 0 {
		err = errNoEvent()
	}
	return file, err
}

// store proposes a file, or with no data its deletion, and does it unless the
// file has changed since it was loaded.
func (a *account) store(ctx context.Context, file *caldav.CalendarObject, proposal proto.Proposal) error {
	method, body := http.MethodDelete, new(bytes.Buffer)
	if file.Data != nil {
		if method = http.MethodPut; ical.NewEncoder(body).Encode(file.Data) != nil {
			return connectors.Fail("The event is malformed, and cannot be saved; the owner has to change it by hand.", nil)
		}
	}
	r, err := http.NewRequestWithContext(ctx, method, at(a.home, file.Path), body)
	if err != nil {
		return err
	}
	if file.Data != nil {
		r.Header.Set("Content-Type", "text/calendar; charset=utf-8")
	}
	if file.ETag != "" {
		r.Header.Set("If-Match", strconv.Quote(file.ETag))
	}
	response, err := a.do(r, proposal)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
