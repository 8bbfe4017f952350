package control

import "github.com/gatehouse/gatehouse/checkout"

// The owner's operations on purchases.
const (
	Purchases Op[None, checkout.Entry] = "purchases"
	// Reconciled is Purchases after asking the issuers. If that fails, it lists nothing.
	Reconciled Op[None, checkout.Entry] = "purchases.reconciled"
	// CancelCard takes a purchase's id.
	CancelCard Op[string, None] = "purchases.cancel"
	// Budgets takes a profile's name.
	Budgets Op[string, checkout.Standing] = "budgets"
	// Rehearse tries the locks in Stripe's test mode, with cards in a currency.
	Rehearse Op[string, checkout.Finding] = "purchases.rehearse"
)
