package classifiers

import "sync"

// commonWords stand where a code would, and are none.
var commonWords = sync.OnceValue(func() map[string]bool {
	return wordSet(`this that here there what which below above ready sent valid invalid wrong incorrect correct missing optional
		secret private personal confidential unique safe secure active empty blank none null true false string integer unknown case-sensitive
		here's hello thanks never always only next back help submit continue cancel resend copy done used`)
})

// ordinaryWords are those that speak for keeping a number or a link.
func ordinaryWords() []wordGroup {
	return []wordGroup{
		{label | variety, `zip postal post postcode area country dial dialing dialling sort swift tax vat routing
			error errors err status exit return response result reason fault source byte html java perl qr bar color colour
			product item sku dress morse ascii ref reference door gate
			postleitzahl plz fehler* artikel* referenz* erreur referencia erro errore cap pocztowy błęd* почтов* индекс* ошибк*
			邮政编码 邮编 错误 郵便番号 エラー 우편번호 오류`},
		{label, `bank branch iban part model serial isbn course building
			phone tel telephone mobile call fax sms_to ext extension hotline ending ends_in ending_in ending_with last_four last_6_digits last_six_digits
			id case ticket issue bug rfc port version build revision room suite box apt unit flat line page copyright since year
			account_number account_no acct customer member membership policy transaction conference amount total balance price
			kunden* telefon* betrag client téléphone montant teléfono importe telefone valor телефон* тел сумм* карт* счёт*
			电话 電話 客服 尾号 尾號 金额 전화`},
		{label | booking, `order orders invoice receipt tracking shipment parcel package pickup booking reservation flight itinerary hotel airline trip check_in pnr
			meeting webinar event appointment calendar
			bestell* auftrag* rechnung* sendung* buchung* reservier* flug* commande facture suivi colis réservation pedido factura fatura seguimiento rastre* reserva vuelo
			ordine fattura spedizione prenotazione factuur boeking* zamówieni* rezerwac* objednáv* sipariş* pesanan заказ* замовлен* бронирован* отслежив*
			faktur* fatur* számla* lasku* arve sąskait* encomenda* comanda comandă comenzii ordre beställning* tilaus* rendelés* narudž* naroč* porudž* užsakym* pasūtīj* tellimus* đơn_hàng hóa_đơn
			поръчк* поруџ* παραγγελ* τιμολογ* سفارش فاکتور فاتورة الفاتورة شحن הזמנתך חשבונית ऑर्डर অর্ডার ஆர்டர் ඇණවුම คำสั่งซื้อ ใบเสร็จ 发票 發票 請求書 領収 配送 배송 영수증
			订单 訂單 快递 运单 取件 预订 注文 予約 追跡 주문 예약 송장`},
		{label | offer, `promo* discount* coupon* voucher* offer offers sale savings save gift referral redeem rebate deal deals free_shipping at_checkout
			rabat* gutschein* aktions* réduction remise descuento cupón cupom desconto sconto korting* slev* zniżk* kupon* indirim alennus* kedvezmény* diskon giảm_giá
			скидк* промо* купон* знижк* 优惠 優惠 折扣 兑换 クーポン 割引 쿠폰 할인 ส่วนลด خصم تخفیف הנחה קופון`},
		{card, `card_number cvv cvv2 cvc cvc2 csc name_on_card cardholder card_holder card_verification mm/yy expiration_date expiry_date
			kartennummer numéro_de_carte número_de_tarjeta número_do_cartão numero_della_carta カード番号 卡号`},
		{footer, `unsubscribe* opt_out preferences privacy terms legal help support contact faq blog docs documentation learn_more read_more view_in view_online
			manage settings view track download app_store google_play facebook twitter instagram linkedin youtube tiktok logo
			abbestellen datenschutz* impressum hilfe kontakt* désabonner désinscri* confidentialité aide ayuda privacidad baja ajuda privacidade aiuto
			отписат* помощ* поддержк* 退订 帮助 隐私 配信停止 ヘルプ 수신거부`},
		{idiom, `in_order_to in_order_for in_case in_the_event`},
		{unit, `usd eur gbp jpy inr rub chf cad aud brl pln sek kr zł dollars euros euro pounds yen rs руб* 元 円 원 年 년
			seconds hours days years points miles users people customers lines bytes kb mb gb ms px times items words`},
	}
}
