package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// maxSecret is the size of the largest secret, in bytes.
const maxSecret = 64 << 10

var input = sync.OnceValue(func() *bufio.Reader { return bufio.NewReader(io.LimitReader(os.Stdin, 4*maxSecret)) })

func interactive() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// readSecret asks at the terminal without echo, or else takes the next line of
// standard input. Secrets are never arguments, which any process can read.
func readSecret(what string) (string, error) {
	var line string
	var err error
	if interactive() {
		fmt.Fprintf(os.Stderr, "%s: ", what)
		var typed []byte
		typed, err = term.ReadPassword(int(os.Stdin.Fd()))
		line = string(typed)
		fmt.Fprintln(os.Stderr)
	} else {
		line, err = input().ReadString('\n')
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	line = strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n")
	switch {
	case strings.TrimSpace(line) == "":
		return "", fmt.Errorf("nothing was given for: %s; type it at the prompt, or pipe it to standard input", what)
	case len(line) > maxSecret:
		return "", errors.New("the secret is larger than 64 KiB; check that you piped in the right thing")
	case strings.ContainsRune(line, 0):
		return "", errors.New("the secret is not plain text; if it is in a file, save that as UTF-8")
	}
	return line, nil
}

// readToken reads a secret in which white space can only be a slip.
func readToken(what string) (string, error) {
	token, err := readSecret(what)
	return strings.TrimSpace(token), err
}

// noMoreInput refuses what would otherwise be dropped without a word.
func noMoreInput() error {
	if interactive() {
		return nil
	}
	rest, err := io.ReadAll(input())
	if err == nil && strings.TrimSpace(string(rest)) != "" {
		return errors.New("standard input has more lines than were asked for; give each secret as one line")
	}
	return err
}
