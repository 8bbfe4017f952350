package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/broker"
	"github.com/gatehouse/gatehouse/broker/control"
)

func doctorCommand() *cobra.Command {
	c := &cobra.Command{Use: "doctor", Short: "Say which layers are in force on this machine, and how to get the rest", Args: arguments(0, 0)}
	asJSON := jsonFlag(c)
	c.RunE = func(*cobra.Command, []string) error {
		dirs, err := ownerDirs()
		if err != nil {
			return err
		}
		running, _ := askRunning(control.Layers) // with no broker there are none
		checks := broker.Doctor(dirs, running)
		err = table[control.Layer]{
			header: "LAYER OK DETAIL",
			row:    func(check control.Layer) []string { return []string{check.Name, yesNo(check.OK), check.Detail} },
		}.print(*asJSON, fromSlice(checks))
		if err == nil && slices.ContainsFunc(checks, func(check control.Layer) bool { return check.Needed && !check.OK }) {
			return exitError{code: 1}
		}
		return err
	}
	return c
}
