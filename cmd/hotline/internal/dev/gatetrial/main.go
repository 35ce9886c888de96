//go:build unix

// Trial measures how often "hotline gate" is right. Each trial starts a baseline
// and a canary as new processes, gives each its own random stream of requests,
// runs the gate on their URLs, and prints a line.
//
//	trial -hotline ./hotline same=50 cpu=20 squeeze=4 slow=4 503=4 leak=4 lock=4
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

var (
	hotline = flag.String("hotline", "hotline", "the `program` to try")
	lanes   = flag.Int("lanes", 7, "run `n` trials at once")
	rate    = flag.Float64("rate", 70, "the requests a second to each service")
	steps   = flag.Int("steps", 10000, "the hashes in a request; choose them to take about 85% of its CPU time")
	keep    = flag.String("keep", "", "save each trial's windows in `directory`")
	serving = flag.String("serve", "", "be a service with these `options` (used by trial itself)")
)

// giveUp ends all trials.
var giveUp context.CancelCauseFunc

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *serving != "" {
		log.Fatal(serve(*serving))
	}
	var queue []string
	for _, arg := range flag.Args() {
		name, count, _ := strings.Cut(arg, "=")
		n, err := strconv.Atoi(count)
		if _, ok := faults[name]; !ok || err != nil || n < 0 {
			log.Fatalf("want FAULT=COUNT, with one of %v", slices.Sorted(maps.Keys(faults)))
		}
		queue = append(queue, slices.Repeat([]string{name}, n)...)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, giveUp = context.WithCancelCause(ctx)

	var mu sync.Mutex
	tally := map[string]int{}
	var wg sync.WaitGroup
	free := make(chan struct{}, *lanes)
	for _, name := range queue {
		free <- struct{}{}
		wg.Go(func() {
			defer func() { <-free }()
			outcome, reason := "error", ""
			if r, err := try(ctx, name); err != nil {
				reason = err.Error()
			} else if outcome, reason = string(r.Verdict), r.Reason; faults[name].rightReason(r) {
				outcome += ", right reason"
			}
			mu.Lock()
			defer mu.Unlock()
			tally[name+"\t"+outcome]++
			fmt.Printf("%s\t%s\t%s\n", name, outcome, reason)
		})
	}
	wg.Wait()
	if ctx.Err() != nil {
		log.Fatal(context.Cause(ctx))
	}
	for _, key := range slices.Sorted(maps.Keys(tally)) {
		fmt.Printf("total\t%s\t%d\n", key, tally[key])
	}
}
