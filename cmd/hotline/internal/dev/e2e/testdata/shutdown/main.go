// Shutdown counts the signals that ask it to end, and then ends as its argument says.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

func main() {
	signals := make(chan os.Signal, 8)
	if os.Args[1] != "die" {
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	}
	time.Sleep(200 * time.Millisecond)
	fmt.Println("ready")
	select {
	case <-signals:
	case <-time.After(30 * time.Second):
		panic("no signal came")
	}
	time.Sleep(200 * time.Millisecond)
	fmt.Println("signals:", 1+len(signals))
	status, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic("flush failed")
	}
	os.Exit(status)
}
