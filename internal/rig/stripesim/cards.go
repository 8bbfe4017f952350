package stripesim

import (
	"cmp"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/proto"
)

func (s *Sim) newCard(currency, status string) *card {
	now := time.Now()
	c := &card{
		Card: Card{ID: "ic_" + rand.Text(), Number: cardNumber(), CVC: strconv.Itoa(100 + mathrand.IntN(900)),
			ExpMonth: int(now.Month()), ExpYear: now.Year() + 3, Status: status, Held: proto.Money{Currency: currency}},
		created: now.Unix(), metadata: map[string]string{}, limits: map[string]int64{},
	}
	s.cards = append(s.cards, c)
	return c
}

// cardNumber passes the Luhn check, as a shop's form requires.
func cardNumber() string {
	digits := fmt.Sprintf("400000999%06d", mathrand.IntN(1e6))
	sum := 0
	for i, digit := range digits {
		n := int(digit-'0') * (2 - i%2)
		sum += n/10 + n%10
	}
	return digits + strconv.Itoa((10-sum%10)%10)
}

func (s *Sim) findCard(match func(*card) bool) *card {
	if i := slices.IndexFunc(s.cards, match); i >= 0 {
		return s.cards[i]
	}
	return nil
}

func (s *Sim) cardObject(c *card) object {
	return object{"id": c.ID, "object": "issuing.card", "type": "virtual", "status": c.Status, "created": c.created,
		"currency": strings.ToLower(c.Held.Currency), "exp_month": c.ExpMonth, "exp_year": c.ExpYear,
		"last4": c.Number[12:], "metadata": c.metadata, "cardholder": s.cardholder()}
}

func (s *Sim) createCard(r *http.Request) reply {
	switch {
	case r.Form.Get("cardholder") != s.config.Cardholder:
		return failure(http.StatusBadRequest, "No such cardholder.")
	case !slices.Contains([]string{"usd", "eur", "gbp"}, r.Form.Get("currency")):
		return failure(http.StatusBadRequest, "Invalid currency.")
	case r.Form.Get("type") != "virtual":
		return failure(http.StatusBadRequest, "Invalid type.")
	}
	c := s.newCard(strings.ToUpper(r.Form.Get("currency")), cmp.Or(r.Form.Get("status"), "inactive"))
	for key := range r.Form {
		if name, found := strings.CutPrefix(key, "metadata["); found {
			c.metadata[strings.TrimSuffix(name, "]")] = r.Form.Get(key)
		}
		if limit, found := strings.CutSuffix(key, "[interval]"); found && strings.HasPrefix(key, "spending_controls[spending_limits]") {
			c.limits[r.Form.Get(key)], _ = strconv.ParseInt(r.Form.Get(limit+"[amount]"), 10, 64)
		}
	}
	return ok(s.cardObject(c))
}

func (s *Sim) getCard(r *http.Request) reply {
	c := s.findCard(func(c *card) bool { return c.ID == r.PathValue("id") })
	if c == nil {
		return failure(http.StatusNotFound, "No such card.")
	}
	body := s.cardObject(c)
	for key := range r.Form {
		field := r.Form.Get(key)
		if value := map[string]string{"number": c.Number, "cvc": c.CVC}[field]; value != "" && strings.HasPrefix(key, "expand[") {
			body[field] = value
		}
	}
	return ok(body)
}

func (s *Sim) updateCard(r *http.Request) reply {
	c := s.findCard(func(c *card) bool { return c.ID == r.PathValue("id") })
	switch {
	case c == nil:
		return failure(http.StatusNotFound, "No such card.")
	case c.Status == "canceled":
		return failure(http.StatusBadRequest, "A canceled card cannot be updated.")
	case !slices.Contains([]string{"active", "inactive", "canceled"}, r.Form.Get("status")):
		return failure(http.StatusBadRequest, "Invalid status.")
	}
	c.Status = r.Form.Get("status")
	return ok(s.cardObject(c))
}

func (s *Sim) listCards(r *http.Request) reply {
	since, _ := strconv.ParseInt(r.Form.Get("created[gte]"), 10, 64)
	var found []object
	for _, c := range s.cards {
		if c.Status == cmp.Or(r.Form.Get("status"), c.Status) && c.created >= since {
			found = append(found, s.cardObject(c))
		}
	}
	return list(r, found)
}
