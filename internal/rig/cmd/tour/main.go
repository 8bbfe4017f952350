// Tour lets a person play the owner while a scripted agent runs an errand.
// Its arguments are the paths of the gatehouse and agent programs.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/internal/rig/errand"
)

const welcome = `You are the owner. An agent is about to read your mail, buy a teapot and send a mail.
The mailbox is a real Dovecot and the browser a real Chromium. The shop and Stripe are
local stand-ins, so no money moves and nothing leaves this machine.

You will be asked three times. Answer here, or from another terminal after:
  export GATEHOUSE_HOME=%s PATH=%s:$PATH

`

type tour struct{ gatehouse, agent, dir string }

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("run this with `make tour`")
	}
	dir, err := os.MkdirTemp("", "gatehouse-tour-")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err = tour{os.Args[1], os.Args[2], dir}.run(ctx)
	stop()
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func (t tour) command(args ...string) *exec.Cmd {
	cmd := exec.Command(t.gatehouse, args...)
	cmd.Dir, cmd.Env = filepath.Join(t.dir, "work"), append(os.Environ(), "GATEHOUSE_HOME="+filepath.Join(t.dir, "home"))
	// Not the terminal itself, which the owner needs for answering.
	cmd.Stdout, cmd.Stderr = piped{os.Stdout}, piped{os.Stderr}
	return cmd
}

// piped hides from package exec that a writer is a file, so that it makes a pipe.
type piped struct{ io.Writer }

func (t tour) run(ctx context.Context) error {
	home := filepath.Join(t.dir, "home")
	if err := errors.Join(os.Chmod(t.dir, 0o755), os.Mkdir(home, 0o700), os.Mkdir(filepath.Join(t.dir, "work"), 0o755)); err != nil {
		return err
	}
	world, err := errand.Start(t.dir)
	if err != nil {
		return err
	}
	defer world.Close()
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(world.Config(`ask_timeout = "30m"`+errand.Rules)), 0o600); err != nil {
		return err
	}
	defer func() { _ = t.command("stop").Run() }() // it says what went wrong
	fmt.Printf(welcome, home, filepath.Dir(t.gatehouse))
	for _, step := range world.Setup() {
		fmt.Println("$ gatehouse", strings.Join(step.Args, " "))
		cmd := t.command(step.Args...)
		cmd.Stdin = strings.NewReader(step.Input)
		if err := cmd.Run(); err != nil {
			return err
		}
	}

	agent := t.command("run", "--secret", "API_TOKEN", "--read", t.agent, "--", t.agent)
	if err := agent.Start(); err != nil {
		return err
	}
	ctx, done := context.WithCancel(ctx)
	go func() { _ = agent.Wait(); done() }() // an agent that was denied gives up, and says so
	if err := t.playOwner(ctx); err != nil {
		return err
	}

	fmt.Println("\n$ gatehouse log")
	err = t.command("log").Run()
	fmt.Printf("\nOrders at the shop: %d. Mails sent: %d.\n", len(world.Shop.Orders()), len(world.Mail.Sent()))
	fmt.Printf("Search the agent's output above for the real token %s, the code %s or the reset link's %s.\n", world.Token, world.Code, world.ResetToken)
	for _, card := range world.Stripe.Cards() {
		fmt.Printf("Or for the card %s, which is now %s.\n", card.Number, card.Status)
	}
	return err
}

// playOwner shows each approval and passes the answer on, until ctx ends.
func (t tour) playOwner(ctx context.Context) error {
	answers := make(chan string)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			answers <- strings.ToLower(strings.TrimSpace(lines.Text()))
		}
		close(answers) // no input is a no
	}()
	var shown string
	var listening chan string
	for {
		select {
		case <-ctx.Done():
			return nil
		case answer := <-listening:
			verb := "deny"
			if answer == "y" || answer == "yes" {
				verb = "approve"
			}
			_ = t.command(verb, shown).Run() // it says so if the answer came from elsewhere first
			listening = nil
		case <-time.After(200 * time.Millisecond):
		}
		list := t.command("approvals", "--json")
		var out bytes.Buffer
		list.Stdout = &out
		var waiting struct{ ID string }
		if err := list.Run(); err != nil && ctx.Err() == nil {
			return err
		}
		if json.NewDecoder(&out).Decode(&waiting) != nil || waiting.ID == shown {
			continue
		}
		shown, listening = waiting.ID, answers
		fmt.Println("\n$ gatehouse approvals")
		if err := t.command("approvals").Run(); err != nil {
			return err
		}
		fmt.Print("Approve? [y/N] ")
	}
}
