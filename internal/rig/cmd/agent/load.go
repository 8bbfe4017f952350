package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// load fetches a URL on 32 connections for two seconds, and prints the requests a second.
func load(url string) {
	const duration = 2 * time.Second
	var done atomic.Int64
	var clients sync.WaitGroup
	end := time.Now().Add(duration)
	for range 32 {
		clients.Go(func() {
			client := &http.Client{Transport: &http.Transport{Protocols: http1()}}
			request, err := http.NewRequest(http.MethodGet, url, nil)
			if err != nil {
				log.Fatal(err)
			}
			request.Header.Set("Authorization", "Bearer "+os.Getenv("API_TOKEN"))
			for ; time.Now().Before(end); done.Add(1) {
				response, err := client.Do(request)
				if err != nil || response.StatusCode != http.StatusOK {
					log.Fatal(response, err)
				}
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
			}
		})
	}
	clients.Wait()
	fmt.Println(float64(done.Load()) / duration.Seconds())
}

func http1() *http.Protocols {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	return protocols
}
