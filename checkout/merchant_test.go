package checkout

import "testing"

// The names are model-labelled, in the forms that statements take.
func TestStatementNames(t *testing.T) {
	for _, test := range []struct {
		host         string
		same, others []string
	}{
		{"www.acme-tools.com",
			[]string{"ACME TOOLS", "AcmeTools, Inc.", "WWW.ACME-TOOLS.COM", "SQ *ACME TOOLS", "PAYPAL *ACMETOOLS", "SP ACME TOOLS",
				"ACME TOOLS #1042", "ACME TOOLS* ORDER 77", "THE ACME TOOLS CO"},
			[]string{"", "*", "ACME", "TOOLS", "NOT ACME TOOLS", "ACME TOOLSHED", "SQ *OTHER", "PAYPAL", "CASINO*ACME TOOLS", "WWW"}},
		{"checkout.amazon.co.uk", []string{"AMZN Mktp UK*2K4", "Amazon.co.uk*2K4", "AMAZON PRIME"}, []string{"CHECKOUT", "CO UK", "AMAZONIA"}},
		{"apple.com", []string{"APPLE.COM/BILL"}, []string{"APPLEBEES", "PINEAPPLE"}},
		{"barnesandnoble.com", []string{"BARNES & NOBLE", "BARNES&NOBLE.COM"}, []string{"BARNES"}},
		{"northernlightscandlecompany.com", []string{"NORTHERN LIGHTS CANDLE", "SQ *NORTHERN LIGHTS CA", "NORTHERN LIGHTS LLC"},
			[]string{"NORTHERN", "NORTHERN LIGHTS CASINO"}},
		{"getquill.io", []string{"QUILL", "GETQUILL.IO"}, []string{"GET"}},
		{"teapots.myshopify.com", []string{"SP * TEAPOTS"}, []string{"MYSHOPIFY", "SP * KETTLES"}},
		{"xn--caf-noir-d1a.fr", []string{"CAFE NOIR", "Café Noir"}, []string{"CAFE"}},
		{"acme.other.test:8443", []string{"OTHER"}, []string{"ACME"}},
		{"shop.test", []string{"SHOP", "shop.test"}, []string{"OTHER SHOP", "TEST"}},
		{"127.0.0.1:8080", []string{"127.0.0.1"}, []string{"127", "SHOP"}},
	} {
		for want, names := range map[bool][]string{true: test.same, false: test.others} {
			for _, name := range names {
				if got := (Merchant{Name: name}).runs("https://" + test.host); got != want {
					t.Errorf("%q runs %s: %t, want %t", name, test.host, got, want)
				}
			}
		}
	}
}

func TestMerchantURL(t *testing.T) {
	for url, want := range map[string]bool{
		"https://pay.acme.test/3ds": true, "acme.test": true, "": false, "https://acme.test.other.test": false,
	} {
		if got := (Merchant{Name: "HOLDINGS 42", URL: url}).runs("https://www.acme.test"); got != want {
			t.Errorf("%q: %t, want %t", url, got, want)
		}
	}
}
