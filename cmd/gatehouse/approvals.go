package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/internal/visible"
	"github.com/gatehouse/gatehouse/sentinel"
)

func approvalsCommand() *cobra.Command {
	c := &cobra.Command{Use: "approvals", Short: "Show what waits for your answer", Args: arguments(0, 0)}
	asJSON := jsonFlag(c)
	c.RunE = func(*cobra.Command, []string) error {
		shown := 0
		err := ask(control.Approvals, control.None{}, func(q sentinel.Question) error {
			if shown++; *asJSON {
				return printJSON(os.Stdout, q)
			}
			printQuestion(os.Stdout, q)
			return nil
		})
		if err == nil && shown == 0 && !*asJSON {
			fmt.Fprintln(os.Stderr, "Nothing waits for you.")
		}
		return err
	}
	return c
}

// printQuestion shows all of an action, since that is what a yes is bound to.
// Only Gatehouse's own words start at the margin or stand left of the bar.
func printQuestion(out io.Writer, q sentinel.Question) {
	fmt.Fprintf(out, "%s  %s  %s\n", q.ID, q.Class, visible.Line(q.Summary))
	field := func(label, value string) {
		if value == "" {
			return
		}
		for line := range strings.Lines(visible.Text(value)) {
			fmt.Fprintf(out, "  %-14s | %s\n", visible.Line(label), strings.TrimSuffix(line, "\n"))
			label = ""
		}
	}
	for _, detail := range q.Details {
		field(detail.Label, detail.Value)
	}
	field("Asked by", visible.Line(fmt.Sprintf("%s in %s", cmp.Or(q.Process, q.Command), q.Task)))
	why := q.Why
	if q.Taint != "" {
		why += "; this task " + q.Taint
	}
	field("Asked because", visible.Line(why))
	field("Agent's claim", visible.Line(q.Claim))
	if q.Alike > 0 {
		field("Also waiting", fmt.Sprintf("%d like requests", q.Alike))
	}
	if q.Covers != "" {
		field("With --scope", visible.Line("also allows "+q.Covers))
	}
	fmt.Fprintf(out, "  gatehouse approve %s    or    gatehouse deny %[1]s\n\n", q.ID)
}

func approveCommand() *cobra.Command {
	c := &cobra.Command{Use: "approve ID", Short: "Say yes to an approval", Args: arguments(1, 1)}
	text := c.Flags().String("scope", "once", "how long the yes lasts: once, task, session, always, or a duration such as 8h")
	c.RunE = func(_ *cobra.Command, args []string) error {
		scope, err := sentinel.ParseScope(*text)
		if err != nil {
			return exitError{2, err}
		}
		return ask(control.Approve, control.Approval{ID: strings.TrimSpace(args[0]), Scope: scope}, func(g sentinel.Grant) error {
			fmt.Printf("Granted %s (%s). End it with `gatehouse revoke %s`.\n", visible.Line(g.Cover.String()), g.Scope, g.ID)
			return nil
		})
	}
	return c
}

func denyCommand() *cobra.Command { return action("deny ID", "Say no to an approval", control.Deny) }

func grantsCommand() *cobra.Command {
	return listing("grants", "List the approvals that last", control.Grants, table[sentinel.Grant]{
		header: "ID PROFILE UNTIL TAINTED ALLOWS", none: "There are no grants.",
		row: func(g sentinel.Grant) []string {
			until := "revoked"
			if g.Holder != "" {
				until = g.Holder + " ends"
			} else if !g.Expires.IsZero() {
				until = clock(g.Expires)
			}
			return []string{g.ID, cmp.Or(g.Profile, "-"), until, yesNo(g.Tainted), g.Cover.String()}
		},
	})
}

func revokeCommand() *cobra.Command {
	return action("revoke ID", "End a grant, and cut the connections that rest on it", control.Revoke)
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
