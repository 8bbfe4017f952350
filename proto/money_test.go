package proto

import (
	"math/rand/v2"
	"testing"
)

func TestParseMoney(t *testing.T) {
	for _, c := range []struct {
		amount, currency string
		minor            int64
	}{{"12.5", "usd", 1250}, {" 12 ", "EUR", 1200}, {"0.07", "GBP", 7}, {"1200.00", "JPY", 1200}, {"1.234", "KWD", 1234}} {
		if got, err := ParseMoney(c.amount, c.currency); err != nil || got.Minor != c.minor {
			t.Errorf("ParseMoney(%q, %q) = %v, %v; want %d", c.amount, c.currency, got, err, c.minor)
		}
	}
	for _, c := range [][2]string{{"", "USD"}, {"1.234", "USD"}, {"1,50", "EUR"}, {"-1", "USD"}, {"1e3", "USD"},
		{"1.5", "JPY"}, {"1", "$"}, {"1", "U$D"}, {"99999999999999999999", "USD"}} {
		if got, err := ParseMoney(c[0], c[1]); err == nil {
			t.Errorf("ParseMoney(%q, %q) = %v; want an error", c[0], c[1], got)
		}
	}
}

func TestMoneyRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		want := Money{random.Int64N(1 << (1 + random.IntN(60))), []string{"USD", "JPY", "KWD"}[random.IntN(3)]}
		if got, err := ParseMoney(want.Decimal(), want.Currency); err != nil || got != want {
			t.Fatalf("%v came back as %v, %v", want, got, err)
		}
	}
}
