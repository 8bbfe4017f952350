package stripesim

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// What a [Link] knows of its one user.
const (
	LinkClient  = "lwlpk_standin"
	LinkDefault = "csmrpd_default"
	// LinkMost is the most of one spend request, and of a day's together, in cents.
	LinkMost = 50_000
)

// Link is a stand-in for a Link wallet: the http.Handler for both login.link.com
// and api.link.com. It binds a card to its amount and to one use, and not to a merchant.
type Link struct {
	http.Handler
	// Default is the id of its default payment method. It may be changed before the wallet is used.
	Default string

	mu       sync.Mutex
	token    string
	requests []*SpendRequest
}

// SpendRequest is one that was made.
type SpendRequest struct {
	ID       string            `json:"id"`
	Status   string            `json:"status"`
	Amount   int64             `json:"amount"`
	Currency string            `json:"currency"`
	Method   string            `json:"payment_details"`
	Name     string            `json:"merchant_name"`
	URL      string            `json:"merchant_url"`
	Context  string            `json:"context"`
	Metadata map[string]string `json:"metadata"`

	Number            string `json:"-"`
	charged, refunded int64
}

// NewLink makes a wallet whose user confirms every sign-in at once.
func NewLink() *Link {
	mux := http.NewServeMux()
	l := &Link{Handler: mux, Default: LinkDefault, token: "liwltoken_" + rand.Text()}
	for pattern, handle := range map[string]func(*http.Request) reply{
		"POST /device/code": func(*http.Request) reply {
			return ok(object{"device_code": "device", "user_code": "apple-grape", "verification_uri": "https://app.link.com/device/setup", "expires_in": 600, "interval": 1})
		},
		"POST /device/token": func(*http.Request) reply {
			return ok(object{"access_token": l.token, "refresh_token": "refresh", "token_type": "Bearer", "expires_in": 3600})
		},
		"GET /payment-details": func(*http.Request) reply {
			return ok(object{"payment_details": []object{{"id": "csmrpd_other"}, {"id": l.Default, "is_default": true}}})
		},
		"GET /userinfo":                              l.user,
		"POST /spend_requests":                       l.create,
		"GET /spend_requests":                        l.list,
		"GET /spend_requests/{id}":                   l.move("", nil),
		"POST /spend_requests/{id}/request_approval": l.move("pending_approval", []string{"created"}),
		"POST /spend_requests/{id}/cancel":           l.move("canceled", []string{"created", "pending_approval", "approved"}),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			l.mu.Lock()
			defer l.mu.Unlock()
			if signIn := strings.HasPrefix(r.URL.Path, "/device/"); signIn && r.FormValue("client_id") == LinkClient || !signIn && r.Header.Get("Authorization") == "Bearer "+l.token {
				handle(r).send(w)
			} else {
				failure(http.StatusUnauthorized, "Not signed in.").send(w)
			}
		})
	}
	return l
}

// Token is the access token that a sign-in gets.
func (l *Link) Token() string { return l.token }

func (l *Link) user(*http.Request) reply {
	used := l.used()
	return ok(object{"agent_wallet_spend_limits": object{
		"per_transaction": object{"limit": LinkMost},
		"daily":           object{"limit": LinkMost, "used": used, "remaining": LinkMost - used},
		"thirty_day":      object{"limit": nil, "used": used, "remaining": nil},
	}})
}

// used counts all that was charged, since the stand-in's day never ends.
func (l *Link) used() (cents int64) {
	for _, s := range l.requests {
		cents += s.charged
	}
	return cents
}

func (l *Link) create(r *http.Request) reply {
	s := new(SpendRequest)
	if json.NewDecoder(r.Body).Decode(s) != nil || len(s.Context) < 100 || s.Name == "" || s.URL == "" || s.Method == "" || len(s.Currency) != 3 {
		return failure(http.StatusBadRequest, "Invalid spend request.")
	}
	if s.Amount <= 0 || s.Amount > LinkMost-l.used() {
		return failure(http.StatusBadRequest, "The amount is over the limit.")
	}
	s.ID, s.Status, s.Number = "lsrq_"+rand.Text(), "created", cardNumber()
	l.requests = append(l.requests, s)
	return ok(s.object(false))
}

func (l *Link) list(*http.Request) reply {
	open := []object{}
	for _, s := range l.requests {
		if slices.Contains([]string{"created", "pending_approval", "approved"}, s.Status) {
			open = append(open, s.object(false))
		}
	}
	return ok(object{"data": open})
}

// move serves a spend request, after putting it in a new state if one is given.
func (l *Link) move(to string, from []string) func(*http.Request) reply {
	return func(r *http.Request) reply {
		i := slices.IndexFunc(l.requests, func(s *SpendRequest) bool { return s.ID == r.PathValue("id") })
		if i < 0 {
			return failure(http.StatusNotFound, "No such spend request.")
		}
		s := l.requests[i]
		if to != "" {
			if !slices.Contains(from, s.Status) {
				return failure(http.StatusBadRequest, "The spend request is "+s.Status+".")
			}
			s.Status = to
		}
		return ok(s.object(r.FormValue("include") == "card"))
	}
}

func (s *SpendRequest) object(withCard bool) object {
	body := object{"id": s.ID, "status": s.Status, "amount": s.Amount, "currency": s.Currency, "metadata": s.Metadata}
	if withCard && s.Status == "approved" {
		body["card"] = object{"number": s.Number, "cvc": "321", "exp_month": 6, "exp_year": 2040,
			"billing_address": object{"name": HolderName, "postal_code": PostalCode}}
	}
	if s.charged > 0 {
		payment := object{"outcome": "success", "amount": s.charged, "refund_details": nil}
		if s.refunded > 0 {
			payment["refund_details"] = object{"amount": s.refunded, "state": "succeeded"}
		}
		body["payment_status_details"] = payment
	}
	return body
}

// Requests lists every spend request, oldest first.
func (l *Link) Requests() (all []SpendRequest) {
	l.edit(func(s *SpendRequest) bool { all = append(all, *s); return false })
	return all
}

// Answer gives a status, such as "approved", to the request that waits for the user, if one does.
func (l *Link) Answer(status string) bool {
	return l.edit(func(s *SpendRequest) bool {
		if s.Status != "pending_approval" {
			return false
		}
		s.Status = status
		return true
	})
}

// Charge is a shop's try at a card. It returns nil or a [Declined].
func (l *Link) Charge(number string, minor int64) error {
	if l.edit(func(s *SpendRequest) bool {
		if s.Number != number || s.Status != "approved" || minor > s.Amount {
			return false
		}
		s.Status, s.charged = "succeeded", minor
		return true
	}) {
		return nil
	}
	return Declined("card_declined")
}

// Refund gives money back to a card.
func (l *Link) Refund(number string, minor int64) {
	l.edit(func(s *SpendRequest) bool {
		if s.Number == number {
			s.refunded += minor
		}
		return false
	})
}

// edit goes through the requests until change returns true.
func (l *Link) edit(change func(*SpendRequest) bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.requests, change)
}
