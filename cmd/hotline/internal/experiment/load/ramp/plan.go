// Package ramp raises the load on a server step by step, finds the knee where
// its throughput stops following, and says what set that limit.
//
// [Plan.Run] measures. The [Report] is then a pure function of the steps'
// figures, so a saved sweep gives the same one.
package ramp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load/server"
)

// The limits of a Plan.
const (
	MaxClients  = 100_000
	MaxIdle     = 1_000_000
	MinDuration = 100 * time.Millisecond
	MaxDuration = time.Hour
	maxRate     = 100e6
	maxSteps    = 64
)

// A Plan says what load to put on which server.
type Plan struct {
	Target *load.Target

	// Rates are the steps in requests a second, or else Clients are. With
	// neither, the clients double until the throughput has levelled off.
	Rates, Clients []float64
	Pool           int // connections; zero for as many as a step needs
	Idle           int // idle connections to weigh before the ramp
	Threads        int // the generator's GOMAXPROCS; zero to choose

	Duration  time.Duration // of a step; zero to choose
	Budget    time.Duration // if positive, no step starts that would end after it
	MaxErrors float64       // the share of failed requests above which the ramp stops

	// The server's process, or how to start it, if either is known.
	PID     int
	Command *server.Command
	CPUs    []int // the values of GOMAXPROCS to start Command with
	Predict []int // where to evaluate the curve through them

	Diagnose time.Duration // how long to sample that process; zero not to
	Measure  engine.Options

	Progress *terminal.Progress
}

// ParseClients reads a list of numbers of clients, such as "1,8,64".
func ParseClients(list string) ([]float64, error) {
	values, ok := parseSteps(list, MaxClients)
	if !ok || slices.ContainsFunc(values, func(n float64) bool { return n != float64(int(n)) }) {
		return nil, fmt.Errorf("want up to %d numbers of clients from 1 to %d, such as 1,8,64", maxSteps, MaxClients)
	}
	return values, nil
}

// ParseRates reads a list of requests a second, such as "500,1k,2.5k".
func ParseRates(list string) ([]float64, error) {
	values, ok := parseSteps(list, maxRate)
	if !ok {
		return nil, fmt.Errorf("want up to %d rates from 1 to 100M requests per second, such as 500,1k,2.5k", maxSteps)
	}
	return values, nil
}

var magnitudes = strings.NewReplacer("k", "e3", "K", "e3", "M", "e6")

// parseSteps returns a list's numbers in ascending order.
func parseSteps(list string, most float64) (values []float64, ok bool) {
	for word := range strings.SplitSeq(list, ",") {
		word = strings.TrimSuffix(strings.TrimSpace(word), "/s")
		n, err := strconv.ParseFloat(magnitudes.Replace(word), 64)
		// A leading zero is what is left of a thousands separator.
		if inRange := n >= 1 && n <= most; err != nil || !inRange || word[0] == '0' || len(values) == maxSteps {
			return nil, false
		}
		values = append(values, n)
	}
	slices.Sort(values)
	return slices.Compact(values), true
}
