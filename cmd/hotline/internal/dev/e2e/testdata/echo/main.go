// Echo prints its arguments, a line of input and the signals that it gets.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1, os.Interrupt)
	var line string
	fmt.Scanln(&line)
	fmt.Printf("%q %s\n", os.Args[1:], line)
	for s := range signals {
		if fmt.Println(s); s == os.Interrupt {
			os.Exit(130)
		}
	}
}
