package checkout

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/internal/secret"
)

const maxLinkAnswer = 4 << 20

var (
	errLinkAway    = errors.New("Link could not be reached")
	errLinkSignIn  = errors.New("Link does not accept the sign-in; run `gatehouse connect link` again")
	errLinkUnknown = errors.New("Link does not know the request")
)

type newSpendRequest struct {
	PaymentMethod  string            `json:"payment_details"`
	CredentialType string            `json:"credential_type"`
	Amount         int64             `json:"amount"`
	Currency       string            `json:"currency"`
	MerchantName   string            `json:"merchant_name"`
	MerchantURL    string            `json:"merchant_url"`
	Context        string            `json:"context"`
	Metadata       map[string]string `json:"metadata"`
}

// spendRequest is the little that we need of one.
type spendRequest struct {
	ID       string            `json:"id"`
	Status   string            `json:"status"`
	Amount   int64             `json:"amount"`
	Metadata map[string]string `json:"metadata"`
	Card     *struct {
		Number   string `json:"number"`
		CVC      string `json:"cvc"`
		ExpMonth int    `json:"exp_month"`
		ExpYear  int    `json:"exp_year"`
		Billing  struct {
			Name       string `json:"name"`
			PostalCode string `json:"postal_code"`
		} `json:"billing_address"`
	} `json:"card"`
	Payment *struct {
		Amount int64 `json:"amount"`
		Refund struct {
			Amount int64  `json:"amount"`
			State  string `json:"state"`
		} `json:"refund_details"`
	} `json:"payment_status_details"`
	Details struct {
		Required struct {
			Next struct {
				Resolution string `json:"resolution"`
			} `json:"next_action"`
		} `json:"requires_action"`
	} `json:"status_details"`
}

func (r spendRequest) over() bool {
	return slices.Contains([]string{"canceled", "expired", "denied", "succeeded", "failed"}, r.Status)
}

func (r spendRequest) charged() int64 {
	switch {
	case r.Status != "succeeded" && r.Status != "submitted":
		return 0
	case r.Payment != nil:
		return r.Payment.Amount
	}
	return r.Amount
}

// linkUser has a wallet's limits, in US cents. One that is null or absent limits nothing.
type linkUser struct {
	Limits struct {
		Each  struct{ Limit *int64 }     `json:"per_transaction"`
		Day   struct{ Remaining *int64 } `json:"daily"`
		Month struct{ Remaining *int64 } `json:"thirty_day"`
	} `json:"agent_wallet_spend_limits"`
}

func (u linkUser) affords(cents int64) bool {
	return !slices.ContainsFunc([]*int64{u.Limits.Each.Limit, u.Limits.Day.Remaining, u.Limits.Month.Remaining},
		func(most *int64) bool { return most != nil && cents > *most })
}

// Choose returns the wallet's payment method of an id, or with "" its default one.
func (l Link) Choose(ctx context.Context, id string) (string, error) {
	wallet, err := linkCall[struct {
		Methods []struct {
			ID      string `json:"id"`
			Default bool   `json:"is_default"`
		} `json:"payment_details"`
	}](ctx, l, "list payment methods", http.MethodGet, "/payment-details", nil)
	if err != nil {
		return "", err
	}
	var ids []string
	for _, method := range wallet.Methods {
		if method.ID == id || id == "" && (method.Default || len(wallet.Methods) == 1) {
			return method.ID, nil
		}
		ids = append(ids, method.ID)
	}
	if len(ids) == 0 {
		return "", errors.New("the Link wallet has nothing to pay with; add a card in Link first")
	}
	return "", fmt.Errorf("say what Link is to pay with, by giving --payment-method one of %q", ids)
}

// linkCall repeats only a request whose token was refused, which has had no effect.
func linkCall[Answer any](ctx context.Context, l Link, task, method, path string, body *newSpendRequest) (answer Answer, err error) {
	for first := true; ; first = false {
		token, err := l.Token(ctx)
		if err != nil && !first { // the sign-in is over, which Lost has to know
			return answer, fmt.Errorf("%w (%w)", errLinkSignIn, err)
		} else if err != nil {
			return answer, err
		}
		answer, err = linkSend[Answer](ctx, l, token, task, method, path, body)
		if !first || !errors.Is(err, errLinkSignIn) || l.Refused == nil || l.Refused(token) != nil {
			return answer, err
		}
	}
}

// linkSend never quotes an answer that may hold the card.
func linkSend[Answer any](ctx context.Context, l Link, token secret.Value, task, method, path string, body *newSpendRequest) (answer Answer, err error) {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // strings and numbers always encode
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "https://api.link.com"+path, bytes.NewReader(content))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Authorization", "Bearer "+token.Reveal())
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := l.Transport.RoundTrip(request)
	if err != nil {
		return answer, fmt.Errorf("%w to %s (%w); check the network", errLinkAway, task, err)
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxLinkAnswer))
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return answer, errLinkSignIn
	case status == http.StatusNotFound:
		return answer, fmt.Errorf("%w to %s; check that the same wallet is connected", errLinkUnknown, task)
	// Making a request is refused with 429 for the wallet's own limits, and Link's words say which.
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests && body == nil:
		return answer, fmt.Errorf("%w to %s (%d); try again later", errLinkAway, task, status)
	case status >= http.StatusMultipleChoices:
		var refusal struct{ Error struct{ Message string } }
		_ = decoder.Decode(&refusal) // the status says enough
		message := withoutCardNumber(strings.ReplaceAll(refusal.Error.Message, token.Reveal(), "[redacted]"))
		return answer, fmt.Errorf("Link would not %s (%d, %.200q); see your wallet in Link", task, status, message)
	case decoder.Decode(&answer) != nil:
		return answer, fmt.Errorf("Link's answer could not be read when asked to %s; try again later", task)
	}
	return answer, nil
}
