//go:build unix

package main

import (
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testservice"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
)

// A fault describes how a canary differs from its baseline, and the verdict that the gate
// should give.
type fault struct {
	build func(*testservice.Options)
	// stopped is the part of each 100 ms for which the canary may not run, as
	// under a CPU quota.
	stopped time.Duration
	// What its backend adds.
	delay       time.Duration
	unavailable float64

	cause string   // the report's; "latency" stands for any of its checks
	words []string // in the report's reason
}

// hashShare is about the part of a request's CPU time that is hashing. The rest
// is HTTP and the runtime.
const hashShare = 0.85

var faults = map[string]fault{
	"same": {},
	"cpu": {
		build: func(o *testservice.Options) { o.ExtraSteps = int(0.2 * float64(o.Steps) / hashShare) },
		cause: "cpu", words: []string{"(*service).price"},
	},
	"squeeze": {stopped: 50 * time.Millisecond, cause: "cpu-wait"},
	"slow":    {delay: 10 * time.Millisecond, cause: "latency", words: []string{"slow backend"}},
	"503":     {unavailable: 0.05, cause: "errors", words: []string{"503"}},
	"leak": {
		build: func(o *testservice.Options) { o.LeakBytes = 4 << 10 },
		cause: "heap-growth", words: []string{"(*service).remember"},
	},
	"lock": {
		build: func(o *testservice.Options) { o.HotLock = true },
		cause: "locks", words: []string{"(*service).audit"},
	},
}

func (f fault) rightReason(r *gate.Report) bool {
	for _, word := range f.words {
		if !strings.Contains(r.Reason, word) {
			return false
		}
	}
	return f.cause != "" && (r.Cause == f.cause || f.cause == "latency" && strings.HasPrefix(r.Cause, "latency-"))
}
