package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/broker/control"
)

func tasksCommand() *cobra.Command {
	return listing("tasks", "List what runs, with its marks", control.Tasks, table[control.TaskStatus]{
		header: "ID PARENT STARTED TAINTED COMMAND", none: "No task is running.",
		row: func(t control.TaskStatus) []string {
			return []string{t.ID, cmp.Or(t.Parent, "-"), clock(t.Started), cmp.Or(t.Taint, "no"), t.Command}
		},
	})
}

func killCommand() *cobra.Command {
	return action("kill ID", "End a task and all below it", control.Kill)
}
