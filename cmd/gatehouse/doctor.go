package main

import (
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
		var running *control.BrokerStatus
		if status, err := askRunning(control.Status); err == nil {
			running = &status
		}
		usable := true
		err = table[broker.Check]{
			header: "LAYER OK DETAIL",
			row:    func(check broker.Check) []string { return []string{check.Name, yesNo(check.OK), check.Detail} },
		}.print(*asJSON, func(each func(broker.Check) error) error {
			for _, check := range broker.Doctor(dirs, running) {
				usable = usable && (check.OK || !check.Needed)
				if err := each(check); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil && !usable {
			return exitError{code: 1}
		}
		return err
	}
	return c
}
