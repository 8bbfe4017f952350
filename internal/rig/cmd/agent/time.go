package main

import (
	"bytes"
	"fmt"
	"log"
	"os/exec"
	"slices"
	"time"
)

// time prints the median milliseconds in which /bin/true runs, by task.run or
// directly, with a pause before each run.
func (a agent) time(how string) {
	var took []time.Duration
	for range 21 {
		time.Sleep(40 * time.Millisecond)
		began := time.Now()
		if how == "exec" {
			if err := exec.Command("/bin/true").Run(); err != nil {
				log.Fatal(err)
			}
		} else if msg, err := a.Request("gatehouse.call.task.run", []byte(`{"command": ["/bin/true"]}`), time.Minute); err != nil || !bytes.Contains(msg.Data, []byte(`"exit_code":0`)) {
			log.Fatal(msg, err)
		}
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	fmt.Println(took[len(took)/2].Seconds() * 1000)
}
