// Traffic sends the shop's mix of requests to a gateway, or prints a token for
// another tool to use. GATEWAY_KEY must be the same as the gateway's.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/hotline-go/hotline/examples/gateway/internal/traffic"
)

// maxRequests bounds the memory that the latencies take.
const maxRequests = 50_000_000

func main() {
	log.SetFlags(0)
	log.SetPrefix("traffic: ")
	address := flag.String("to", "127.0.0.1:8080", "the gateway's `address`")
	duration := flag.Duration("duration", 10*time.Second, "how long to send for")
	token := flag.Bool("token", false, "print a token that is good for an hour, and send nothing")
	flag.Parse()
	key := []byte(os.Getenv("GATEWAY_KEY"))
	if len(key) == 0 {
		log.Fatal("set GATEWAY_KEY to the gateway's key")
	}
	if *token {
		fmt.Println(traffic.Token(key, "guest", time.Now()))
	} else if err := send(*address, key, *duration); err != nil {
		log.Fatal(err)
	}
}

func send(address string, key []byte, duration time.Duration) error {
	sender, err := traffic.Dial(address, key)
	if err != nil {
		return err
	}
	defer sender.Close()
	ctx, cancel := context.WithTimeout(context.Background(), duration)
	defer cancel()
	began := time.Now()
	latencies, err := sender.Send(ctx, maxRequests)
	if err != nil {
		return err
	}
	fmt.Printf("%.0f requests a second, median %v, P99 %v\n", float64(len(latencies))/time.Since(began).Seconds(),
		traffic.Percentile(latencies, 50).Round(time.Microsecond), traffic.Percentile(latencies, 99).Round(time.Microsecond))
	return nil
}
