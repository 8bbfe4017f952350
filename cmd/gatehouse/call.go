package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/internal/visible"
	"github.com/gatehouse/gatehouse/proto"
)

func callCommand() *cobra.Command {
	c := &cobra.Command{Use: "call TOOL [JSON]", Short: "In a cell: call a tool and print the reply; - reads the JSON from standard input", Args: arguments(1, 2)}
	reason := c.Flags().String("reason", "", "why, in `TEXT` that the owner is shown")
	c.RunE = func(c *cobra.Command, args []string) (err error) {
		conn, err := dialTools()
		if err != nil {
			return err
		}
		defer conn.Close()
		if name := args[0]; strings.ContainsAny(name, " \t\r\n*>") || strings.Contains("."+name+".", "..") {
			return usage(c, "that is not a tool's name, of which `gatehouse call tools.list` gives all")
		}
		request := nats.NewMsg(proto.CallPrefix + args[0])
		if *reason != "" {
			request.Header.Set(proto.ReasonHeader, strings.Join(strings.Fields(*reason), " "))
		}
		if len(args) == 2 {
			if request.Data = []byte(args[1]); args[1] == "-" {
				if request.Data, err = io.ReadAll(io.LimitReader(os.Stdin, proto.MaxMessage+1)); err != nil {
					return err
				}
			}
		}
		if len(request.Data) > proto.MaxMessage {
			return errors.New("the arguments are larger than 8 MiB; send less")
		}
		msg, err := conn.RequestMsgWithContext(c.Context(), request)
		if err != nil {
			return err
		}
		fmt.Println(visible.JSON(msg.Data))
		var reply proto.Reply
		if err := json.Unmarshal(msg.Data, &reply); err != nil || reply.Status != proto.OK {
			return exitError{1, err}
		}
		return nil
	}
	return c
}

func dialTools() (*nats.Conn, error) {
	if !inCell() {
		return nil, errors.New("tools can only be called from a cell; try `gatehouse run -- gatehouse call tools.list`")
	}
	// An MCP client may start its servers with hardly any environment.
	conn, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), "nats://"+cell.NATSAddr), nats.NoReconnect())
	if err != nil {
		return nil, fmt.Errorf("the broker cannot be reached (%w); leave NATS_URL as the cell set it", err)
	}
	return conn, nil
}
