package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/checkout"
	"github.com/gatehouse/gatehouse/internal/visible"
)

func purchasesCommand() *cobra.Command {
	c := &cobra.Command{Use: "purchases", Short: "List what was bought, checked against the card issuer", Args: arguments(0, 0)}
	asJSON, asCSV := jsonFlag(c), c.Flags().Bool("csv", false, "print CSV, for a spreadsheet")
	offline := c.Flags().Bool("offline", false, "do not ask the issuer for captures and refunds first")
	c.RunE = func(c *cobra.Command, _ []string) error {
		if *asJSON && *asCSV {
			return usage(c, "--json and --csv cannot be given together")
		}
		entries, err := readLedger(*offline)
		if err != nil {
			return err
		}
		if *asCSV {
			return writePurchases(os.Stdout, entries)
		}
		return table[checkout.Entry]{
			header: "ID TIME MERCHANT APPROVED CAPTURED REFUNDED CARD STATE ALERT", none: "Nothing has been bought.",
			row: func(e checkout.Entry) []string {
				approved := e.Approved + " " + e.Currency
				if e.Currency == "" {
					approved = "unknown"
				}
				return []string{e.ID, clock(e.Time), e.Merchant, approved, e.Captured, e.Refunded, e.Card, e.State, cmp.Or(e.Alert, "-")}
			},
		}.print(*asJSON, fromSlice(entries))
	}
	c.AddCommand(action("cancel ID", "Cancel a purchase's card before its window ends, or strike out a possible purchase that paid nothing", control.CancelCard), rehearseCommand())
	return c
}

func readLedger(offline bool) (entries []checkout.Entry, err error) {
	op := control.Reconciled
	if offline {
		op = control.Purchases
	}
	err = ask(op, control.None{}, func(e checkout.Entry) error { entries = append(entries, e); return nil })
	if err != nil && !offline {
		notice("captures and refunds may be out of date: " + err.Error())
		return readLedger(true)
	}
	return entries, err
}

func writePurchases(out io.Writer, entries []checkout.Entry) error {
	rows := [][]string{strings.Fields("id time merchant items currency total approved authorized captured refunded card state recurrence declined alert")}
	for _, e := range entries {
		rows = append(rows, []string{e.ID, clock(e.Time), inertCell(e.Merchant), inertCell(strings.Join(e.Items, " | ")),
			e.Currency, e.Total, e.Approved, e.Authorized, e.Captured, e.Refunded, e.Card, e.State,
			inertCell(e.Recurrence), inertCell(e.Declined), inertCell(e.Alert)})
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// inertCell keeps a page's text from being run as a formula, also by a
// spreadsheet that splits the line at semicolons.
func inertCell(text string) string {
	parts := strings.Split(visible.Line(text), ";")
	for i, part := range parts {
		if start := strings.TrimLeft(part, ` "`); strings.TrimLeft(start, "=+-@＝＋－＠") != start {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func rehearseCommand() *cobra.Command {
	c := &cobra.Command{Use: "rehearse", Short: "Try the card's locks in Stripe's test mode", Args: arguments(0, 0)}
	asJSON, currency := jsonFlag(c), c.Flags().String("currency", "USD", "the `CODE` of a currency in which the account issues cards")
	c.RunE = func(*cobra.Command, []string) error {
		var failed error
		err := table[checkout.Finding]{
			header: "TRIAL RESULT REASON",
			row: func(f checkout.Finding) []string {
				return []string{f.Name, map[bool]string{true: "ok", false: "FAILED"}[f.OK], f.Reason}
			},
		}.print(*asJSON, func(each func(checkout.Finding) error) error {
			return ask(control.Rehearse, *currency, func(f checkout.Finding) error {
				if !f.OK {
					failed = errors.New("a trial failed; check the webhook's URL and signing secret, that time-outs decline, and that the test balance has funds")
				}
				return each(f)
			})
		})
		return cmp.Or(err, failed)
	}
	return c
}

func budgetsCommand() *cobra.Command {
	c := &cobra.Command{Use: "budgets", Short: "Show what is spent and left of each budget", Args: arguments(0, 0)}
	asJSON, profile := jsonFlag(c), c.Flags().String("profile", "", "include the budgets of the profile `NAME`")
	c.RunE = func(*cobra.Command, []string) error {
		return table[checkout.Standing]{
			header: "PER MERCHANT LIMIT SPENT LEFT", none: "There is no budget; add one to config.toml under [[checkout.budget]].",
			row: func(s checkout.Standing) []string {
				return []string{string(s.Per), cmp.Or(s.Merchant, "all"), s.Limit + " " + s.Currency, s.Spent, s.Left}
			},
		}.print(*asJSON, func(each func(checkout.Standing) error) error { return ask(control.Budgets, *profile, each) })
	}
	return c
}
