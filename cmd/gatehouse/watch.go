package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/internal/visible"
	"github.com/gatehouse/gatehouse/sentinel/audit"
)

func watchCommand() *cobra.Command {
	c := &cobra.Command{Use: "watch", Short: "Show the log as it is written: verdicts, marks, and what the kernel sees", Args: arguments(0, 0)}
	asJSON := jsonFlag(c)
	c.RunE = func(*cobra.Command, []string) error {
		var last int64
		return ask(control.Watch, control.None{}, func(r audit.Record) error {
			if last != 0 && r.Seq > last+1 {
				notice(fmt.Sprintf("%d records came too fast to show; `gatehouse log` has them", r.Seq-last-1))
			}
			if last = r.Seq; *asJSON {
				return printJSON(os.Stdout, r)
			}
			_, err := fmt.Printf("%s  %-13s  %-5s  %s\n", clock(r.Time), cmp.Or(r.Task, "-"), r.Verdict, visible.Line(story(r)))
			return err
		})
	}
	return c
}
