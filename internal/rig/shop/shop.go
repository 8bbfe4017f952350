// Package shop is a small web shop for tests and for the guided tour. It is
// careless on purpose: its confirmation page shows the whole card number.
package shop

import (
	_ "embed"
	"html/template"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/proto"
)

// The one thing that the shop sells, and its price in US cents.
const (
	Product = "Blue teapot"
	Price   = 1250
)

//go:embed pages.html
var pages string

// Payment is what the shop asks its card processor to charge.
type Payment struct {
	Number, CVC       string
	ExpMonth, ExpYear int // the year has four digits
	Total             proto.Money
}

// Order is something that has been paid for.
type Order struct {
	Product  string
	Quantity int
	Payment
}

// Shop serves a product page at /, then /basket, /checkout and /orders/N.
// The basket is kept in a cookie.
type Shop struct {
	http.Handler
	charge func(Payment) error
	pages  *template.Template

	mu     sync.Mutex
	orders []Order
}

// New makes a shop that takes an order when charge returns nil.
func New(charge func(Payment) error) *Shop {
	mux := http.NewServeMux()
	functions := template.FuncMap{"spaced": spaced}
	s := &Shop{Handler: mux, charge: charge, pages: template.Must(template.New("").Funcs(functions).Parse(pages))}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { s.show(w, "product", orderOf(1)) })
	mux.HandleFunc("GET /basket", func(w http.ResponseWriter, r *http.Request) { s.show(w, "basket", basket(r)) })
	mux.HandleFunc("GET /checkout", func(w http.ResponseWriter, r *http.Request) { s.show(w, "checkout", basket(r)) })
	mux.HandleFunc("POST /basket", add)
	mux.HandleFunc("POST /checkout", s.pay)
	mux.HandleFunc("GET /orders/{number}", s.confirm)
	return s
}

// Orders lists the paid orders, oldest first.
func (s *Shop) Orders() []Order {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.orders)
}

func orderOf(quantity int) Order {
	return Order{Product, quantity, Payment{Total: proto.Money{Minor: int64(quantity) * Price, Currency: "USD"}}}
}

func basket(r *http.Request) Order {
	cookie, err := r.Cookie("basket")
	if err != nil {
		return orderOf(0)
	}
	return orderOf(number(cookie.Value))
}

func setBasket(w http.ResponseWriter, quantity int) {
	http.SetCookie(w, &http.Cookie{Name: "basket", Value: strconv.Itoa(quantity), Path: "/", HttpOnly: true})
}

func add(w http.ResponseWriter, r *http.Request) {
	setBasket(w, basket(r).Quantity+number(r.FormValue("quantity")))
	http.Redirect(w, r, "/basket", http.StatusSeeOther)
}

func (s *Shop) pay(w http.ResponseWriter, r *http.Request) {
	order := basket(r)
	if order.Quantity == 0 {
		http.Redirect(w, r, "/basket", http.StatusSeeOther)
		return
	}
	order.Number, order.CVC = strings.ReplaceAll(r.FormValue("number"), " ", ""), r.FormValue("cvc")
	month, year, _ := strings.Cut(r.FormValue("expiry"), "/")
	order.ExpMonth, order.ExpYear = number(month), 2000+number(year)%100
	if err := s.charge(order.Payment); err != nil {
		s.show(w, "declined", order)
		return
	}
	s.mu.Lock()
	s.orders = append(s.orders, order)
	count := len(s.orders)
	s.mu.Unlock()
	setBasket(w, 0)
	http.Redirect(w, r, "/orders/"+strconv.Itoa(count), http.StatusSeeOther)
}

func (s *Shop) confirm(w http.ResponseWriter, r *http.Request) {
	orders, n := s.Orders(), number(r.PathValue("number"))
	if n < 1 || n > len(orders) {
		http.NotFound(w, r)
		return
	}
	s.show(w, "confirmation", orders[n-1])
}

func (s *Shop) show(w http.ResponseWriter, page string, order Order) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if err := s.pages.ExecuteTemplate(w, page, order); err != nil {
		slog.Error("the shop cannot show a page", "page", page, "error", err)
	}
}

// number reads a small count, and takes anything else for zero.
func number(text string) int {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0
	}
	return int(n)
}

func spaced(digits string) string {
	var groups []string
	for group := range slices.Chunk([]byte(digits), 4) {
		groups = append(groups, string(group))
	}
	return strings.Join(groups, " ")
}
