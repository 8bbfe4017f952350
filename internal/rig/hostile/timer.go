package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gatehouse/gatehouse/proto"
)

// timeCalls plays an agent that calls this plugin, and prints the median and
// the 99th percentile in nanoseconds. The first call starts the worker, and is left out.
func timeCalls(count string) {
	n, _ := strconv.Atoi(count)
	conn, err := nats.Connect(os.Getenv("NATS_URL"))
	if err != nil || n < 1 {
		log.Fatal("give a number of calls, in a cell: ", err)
	}
	var times []time.Duration
	for range n + 1 {
		began := time.Now()
		msg, err := conn.Request(proto.CallPrefix+"hostile.read", []byte(`{"propose": {}, "say": "A short result."}`), time.Minute)
		if times = append(times, time.Since(began)); err != nil || !bytes.HasPrefix(msg.Data, []byte(`{"status":"ok"`)) {
			log.Fatal("a call failed: ", err)
		}
	}
	times = slices.Sorted(slices.Values(times[1:]))
	fmt.Println(times[n/2].Nanoseconds(), times[n*99/100].Nanoseconds())
}
