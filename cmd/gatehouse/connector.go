package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/broker"
)

func connectorCommands() []*cobra.Command { return []*cobra.Command{connectCommand(), workerCommand()} }

// workerCommand is what the broker runs in a worker's cell.
func workerCommand() *cobra.Command {
	return &cobra.Command{Use: "worker KIND", Hidden: true, Args: arguments(1, 1), RunE: func(c *cobra.Command, args []string) error {
		connector := broker.Connector(args[0])
		if connector == nil || !inCell() {
			return errors.New("workers are started by the broker; use `gatehouse run`")
		}
		return connector.Serve(c.Context(), os.Getenv("NATS_URL"))
	}}
}
