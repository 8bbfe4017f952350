package forms

import (
	"strings"
	"testing"
)

func TestPayWordsInManyLanguages(t *testing.T) {
	for want, labels := range map[bool]string{
		true: `Place your order|Jetzt kaufen|Commande avec obligation de paiement|Confirmar y pagar|Finalizar pedido|Invia ordine|Bestelling plaatsen|
			Slutför köp|Køb nu|Fullfør kjøp|Vahvista tilaus|Zamawiam i płacę|Zapłać|Odeslat objednávku|Plasează comanda|Megrendelem|Siparişi Onayla|Satın Al|
			Ολοκλήρωση παραγγελίας|Πληρωμή|Оплатить|Підтвердити замовлення|Купи сега|注文を確定する|提交订单|立即購買|결제하기|تأكيد الطلب|اشترِ الآن|پرداخت|
			בצע הזמנה|अभी खरीदें|ชำระเงิน|สั่งซื้อ|Bayar sekarang|Đặt hàng|Thanh toán|Buy with G Pay|Alipay`,
		false: `Add to basket|Order history|Payment methods|Weiter einkaufen|Kopieren|Ostatni|Platinum|Believe|Odense|Next page|Sign in|配送について`,
	} {
		for label := range strings.SplitSeq(labels, "|") {
			if payWords.in(fold(label)) != want {
				t.Errorf("%q: want %t", label, want)
			}
		}
	}
}

func TestRequestsThatMayPay(t *testing.T) {
	for want, requests := range map[bool][][3]string{
		true: {
			{"GET", "/gp/buy-now?item=7", ""}, {"GET", "/placeOrder.php", ""}, {"POST", "/api/v2/buy/7", ""}, {"POST", "/1-click", ""},
			{"PUT", "/order/81f2/submit", ""}, {"POST", "/ajax?action=create_order", ""},
			{"POST", "/graphql", `{"operationName": "SubmitOrderMutation"}`}, {"POST", "/graphql", `{"query": "mutation checkoutComplete { id }"}`},
			{"POST", "/events/7/purchase", ""}, {"POST", "/graphql", `[{"query": "{ me }"}, {"query": "mutation placeOrder { id }"}]`},
		},
		false: {
			{"GET", "/blog/buy-now-pay-later", ""}, {"GET", "/buy", ""}, {"GET", "/checkout/confirm-order", ""}, {"POST", "/cart/add", ""},
			{"POST", "/orders", ""}, {"POST", "/pay/options", ""}, {"DELETE", "/purchases/7", ""}, {"POST", "/collect", `{"action": "buy_now_seen"}`},
			{"POST", "/graphql", `{"operationName": "OrderHistory"}`}, {"POST", "/api/purchases", ""},
			{"POST", "/graphql", `{"operationName": "Purchase", "query": "query Purchase { total }"}`},
			{"POST", "/g/collect", `{"action": "purchase"}`}, {"GET", "/analytics/buy-now", ""}, {"POST", "/v1/events", `action=buy_now`},
		},
	} {
		for _, request := range requests {
			if (Request{Method: request[0], URL: "https://shop.test" + request[1], Body: request[2]}).MayPay(nil) != want {
				t.Errorf("%v: want %t", request, want)
			}
		}
	}
}

func TestAnAddressCannotPassForStatistics(t *testing.T) {
	if !(Request{Method: "GET", URL: "https://shop.test/index.php/collect?action=buy-now", Document: true}).MayPay(nil) {
		t.Error("it was let through")
	}
}

func TestPagingIsToldByNamesOnly(t *testing.T) {
	for body, want := range map[string]bool{
		`{"pageSize": 20}`: true, `year=2026&page=2`: true, `{"note": "a&page=2"}`: false, `note=page%3D2`: false, "--x\n\na&page=2": false,
	} {
		if (Request{URL: "https://shop.test/orders", Body: body}).pages() != want {
			t.Errorf("%q: want %t", body, want)
		}
	}
}

func TestARequestIsExplainedOnlyByItsName(t *testing.T) {
	for request, want := range map[[3]string]bool{
		{"POST", "/x7", ""}: true, {"PUT", "/account/plan", "coupon=1"}: true, {"POST", "/graphql", `{"query": "mutation M1 { id }"}`}: true,
		{"GET", "/x7", ""}: false, {"POST", "/basket/add", ""}: false, {"POST", "/collect", ""}: false, {"POST", "/x7?page=2", ""}: false,
		{"POST", "/graphql", `{"query": "mutation SetShippingMethod { id }"}`}: false,
	} {
		if (Request{Method: request[0], URL: "https://shop.test" + request[1], Body: request[2]}).Unexplained() != want {
			t.Errorf("%v: want %t", request, want)
		}
	}
}
