// Hello copies its cgroup membership to the named file and waits.
package main

import (
	"log"
	"os"
	"time"
)

func main() {
	data, err := os.ReadFile("/proc/self/cgroup")
	if err == nil {
		err = os.WriteFile(os.Args[1], data, 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
	time.Sleep(time.Hour)
}
