package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/broker"
	"github.com/gatehouse/gatehouse/cell/changes"
)

// The changes are files in the state folder, so these commands need no broker.
func changesCommand() *cobra.Command {
	var force bool
	commit := onChanges("commit ID", "Apply them to your folders", func(set *changes.Set) error {
		applied, err := set.Commit(force)
		for _, change := range applied {
			if err == nil || change.Conflict {
				fmt.Println(change)
			}
		}
		return err
	})
	commit.Flags().BoolVar(&force, "force", false, "overwrite the files that you have edited since the task started")
	c := group("changes", "List what --cow runs left",
		onChanges("diff ID", "Show them", func(set *changes.Set) error {
			out := bufio.NewWriter(os.Stdout)
			_, err := set.Diff(out)
			return errors.Join(err, out.Flush())
		}),
		commit,
		onChanges("abort ID", "Drop them", (*changes.Set).Abort),
	)
	asJSON := jsonFlag(c)
	c.RunE = func(*cobra.Command, []string) error {
		dirs, err := ownerDirs()
		if err != nil {
			return err
		}
		sets, err := changes.List(broker.CellsDir(dirs))
		if err != nil {
			return err
		}
		return table[*changes.Set]{
			header: "ID STARTED FOLDERS COMMAND", none: "No changes are kept.",
			row: func(set *changes.Set) []string {
				return []string{set.ID, clock(set.Started), strings.Join(set.Folders, " "), strings.Join(set.Command, " ")}
			},
		}.print(*asJSON, fromSlice(sets))
	}
	return c
}

func onChanges(use, short string, act func(*changes.Set) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: arguments(1, 1), RunE: func(_ *cobra.Command, args []string) error {
		dirs, err := ownerDirs()
		if err != nil {
			return err
		}
		set, err := changes.Open(broker.CellsDir(dirs), strings.TrimSpace(args[0]))
		if err != nil {
			return err
		}
		return act(set)
	}}
}
