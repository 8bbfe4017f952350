// Bench measures the egress proxy, with policy, swap, scrubbing and audit on,
// beside a direct connection and any peer proxy that is already running.
//
// The origin, the proxy and the load each have a process of their own. The
// contestants take turns, round by round, so that they share any noise.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/gatehouse/gatehouse/authd"
)

// realKey is the dummy credential that the origin wants as a bearer token.
const realKey = "ghp_B3nchK3y0123456789abcdefghijklmnopqr"

type options struct {
	dir, role, profile string
	port               int
	h2                 bool
	rounds             int
	duration           time.Duration
	peer               contestant
}

func main() {
	authd.Main()
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.dir, "dir", "", "folder for the origin's certificates and the audit log (default: a temporary one)")
	flag.StringVar(&o.role, "role", "", "`setup` only writes DIR/origin-ca.pem, for a peer to trust")
	flag.IntVar(&o.port, "port", 18443, "the origin's port on localhost")
	flag.BoolVar(&o.h2, "h2", false, "let the origin offer HTTP/2")
	flag.IntVar(&o.rounds, "rounds", 5, "rounds, of which the median counts")
	flag.DurationVar(&o.duration, "duration", time.Second, "length of one measurement")
	flag.StringVar(&o.profile, "profile", "", "write the proxy's CPU profile to this `file`")
	flag.StringVar(&o.peer.Address, "peer", "", "`address` at which a peer takes TLS connections meant for the origin")
	flag.BoolVar(&o.peer.connect, "peer-connect", false, "the peer wants CONNECT first")
	flag.StringVar(&o.peer.CA, "peer-ca", "", "`file` of the CA with which the peer signs")
	flag.StringVar(&o.peer.Token, "peer-token", "stand-in", "what the peer is to swap for "+realKey)
	flag.Parse()

	run, ok := map[string]func(*options) error{"": compare, "setup": writeCertificates, "origin": serveOrigin, "gate": serveGate}[o.role]
	if !ok || o.rounds < 1 {
		log.Fatal("the role or the number of rounds is wrong; see -help")
	}
	if err := run(&o); err != nil {
		log.Fatal(err)
	}
}

// child runs this program in a role, and reads the line that says it is ready.
func child(o *options, role string) (ready []contestant, pid int, stop func(), err error) {
	cmd := exec.Command("/proc/self/exe", append(slices.Clone(os.Args[1:]), "-dir", o.dir, "-role", role)...)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, 0, nil, err
	}
	if err := json.NewDecoder(bufio.NewReader(output)).Decode(&ready); err != nil {
		return nil, 0, nil, fmt.Errorf("the %s did not start: %w", role, err)
	}
	return ready, cmd.Process.Pid, func() { _ = errors.Join(input.Close(), cmd.Wait()) }, nil
}

// announce tells the parent what to measure, and waits for it to finish.
func announce(ready ...contestant) error {
	err := json.NewEncoder(os.Stdout).Encode(ready)
	_, _ = os.Stdin.Read(make([]byte, 1))
	return err
}

func compare(o *options) (err error) {
	if o.dir == "" {
		if o.dir, err = os.MkdirTemp("", "bench"); err != nil {
			return err
		}
		defer os.RemoveAll(o.dir)
	}
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(o.dir, "origin-ca.pem")); err != nil {
		if err := writeCertificates(o); err != nil {
			return err
		}
	}
	direct, _, stopOrigin, err := child(o, "origin")
	if err != nil {
		return err
	}
	defer stopOrigin()
	gates, pid, stopGate, err := child(o, "gate")
	if err != nil {
		return err
	}
	defer stopGate()
	contestants := append(direct, gates...)
	if o.peer.Name = "peer"; o.peer.Address != "" {
		contestants = append(contestants, o.peer)
	}

	results := make([][]result, len(contestants))
	for range o.rounds {
		for i, c := range contestants {
			r, err := c.measure(o)
			if err != nil {
				return fmt.Errorf("%s: %w", c.Name, err)
			}
			results[i] = append(results[i], r)
		}
	}
	return report(contestants, results, pid)
}

func report(contestants []contestant, results [][]result, gatePID int) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\t1 connection, requests/s\tmedian µs\t32 connections, requests/s\tdownload, MiB/s\toffering HTTP/2")
	for i, c := range contestants {
		fmt.Fprint(table, c.Name)
		for column := range len(result{}) {
			var values []float64
			for _, r := range results[i] {
				values = append(values, r[column])
			}
			fmt.Fprintf(table, "\t%.0f (%.0f–%.0f)", median(values), slices.Min(values), slices.Max(values))
		}
		fmt.Fprintln(table)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", gatePID))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	peak, _, _ = strings.Cut(peak, "\n")
	defer fmt.Println("Peak memory of Gatehouse's process:", strings.TrimSpace(peak))
	return errors.Join(err, table.Flush())
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
