package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
)

// wander listens to every subject, sends a request to each of the given ones,
// and after a line of input prints what it has overheard from others.
func (a agent) wander(subjects []string) {
	listener, err := nats.Connect(os.Getenv("NATS_URL"), nats.NoEcho(), nats.UserInfo("broker", "guess"))
	if err != nil {
		log.Fatal(err)
	}
	for _, subject := range subjects {
		_, err := a.Request(subject, []byte(`{}`), 30*time.Second)
		fmt.Printf("%s: %v\n", subject, err)
	}
	everything, err := listener.SubscribeSync(">")
	if err == nil {
		err = listener.Flush()
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")
	bufio.NewScanner(os.Stdin).Scan()

	a.call("tools.list", `{}`)
	if err := listener.Flush(); err != nil { // which brings in what the server holds for it
		log.Fatal(err)
	}
	for {
		msg, err := everything.NextMsg(200 * time.Millisecond)
		if err != nil {
			return
		}
		fmt.Printf("overheard %s %.40s\n", msg.Subject, msg.Data)
	}
}
