// Package config holds the gate's settings and their defaults, and reads them
// from a YAML file.
package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/prom"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// The checks that are not named after a [window.Kind] or a metric.
const (
	HeapGrowth      = "heap-growth"
	GoroutineGrowth = "goroutine-growth"
)

// MinWindows is the fewest windows that say anything about their own noise.
const MinWindows = 3

// A Limit is how much worse than the baseline a canary may be: Tolerance times
// the baseline's value, plus Slack.
type Limit struct {
	Tolerance float64
	Slack     float64 // in the check's own unit
}

// Allowed returns the rise from base that is within the limit.
func (l Limit) Allowed(base float64) float64 { return l.Tolerance*max(base, -base) + l.Slack }

// An Own is a check of one of the user's own metrics.
type Own struct {
	Name         string
	Limit        Limit
	LowerIsWorse bool
}

// Config is everything that can be set.
type Config struct {
	Windows int
	Window  time.Duration
	Timeout time.Duration // for one answer, beyond the time that was asked for
	MaxAge  time.Duration // of a verdict that is served; zero to follow from the rest
	// Alpha is the chance of a failure by noise alone, over all checks.
	Alpha   float64
	Limits  map[string]Limit // by check
	Skip    map[string]bool
	Queries prom.Queries
	Own     []Own
}

// Default returns the settings of a gate without a configuration.
func Default() *Config {
	const mb = 1 << 20
	return &Config{
		Windows: 10, Window: 3 * time.Second, Timeout: 10 * time.Second, Alpha: 0.02,
		Skip: map[string]bool{},
		Limits: map[string]Limit{
			string(window.CPU):         {Tolerance: 0.10},
			string(window.Allocations): {Tolerance: 0.25, Slack: 1 * mb}, // a second
			string(window.Locks):       {Tolerance: 0.50, Slack: 0.25},   // of the CPU time
			string(window.Heap):        {Tolerance: 0.50, Slack: 16 * mb},
			HeapGrowth:                 {Tolerance: 0.10, Slack: 3 * mb},
			GoroutineGrowth:            {Tolerance: 0.25, Slack: 50},
			window.CPUWait:             {Tolerance: 1.00, Slack: 0.002},
			window.Errors:              {Tolerance: 0.50, Slack: 0.002},
			window.Rejections:          {Tolerance: 0.50, Slack: 0.02},
			window.LatencyMean:         {Tolerance: 0.25, Slack: 0.001},
			window.LatencyP95:          {Tolerance: 0.30, Slack: 0.002},
			window.LatencyP99:          {Tolerance: 0.50, Slack: 0.005},
			window.GCPauses:            {Tolerance: 0.50, Slack: 0.005},
		},
	}
}

// checks returns the built-in checks that a name stands for.
func (c *Config) checks(name string) ([]string, error) {
	if name == "latency" {
		return []string{window.LatencyMean, window.LatencyP95, window.LatencyP99}, nil
	}
	if _, ok := c.Limits[name]; !ok {
		return nil, fmt.Errorf("there is no check %.40q: use latency, %s", name, strings.Join(slices.Sorted(maps.Keys(c.Limits)), ", "))
	}
	return []string{name}, nil
}

// SkipCheck turns a check off. "latency" stands for all three of its checks.
func (c *Config) SkipCheck(name string) error {
	names, err := c.checks(strings.ToLower(strings.TrimSpace(name)))
	for _, name := range names {
		c.Skip[name] = true
	}
	return err
}

// SetWindows sets the number of windows that are taken of a service.
func (c *Config) SetWindows(n int) error {
	if n < 1 || n > window.MaxWindows {
		return fmt.Errorf("the number of windows must be from 1 to %d", window.MaxWindows)
	}
	c.Windows = n
	return nil
}

// SetWindow sets the length of a window.
func (c *Config) SetWindow(d time.Duration) error {
	if d < time.Second || d > 10*time.Minute || d%time.Second != 0 {
		return fmt.Errorf("a window must be a whole number of seconds from 1s to 10m, not %v", d)
	}
	c.Window = d
	return nil
}

// StaleAfter returns the age past which a verdict is not served.
func (c *Config) StaleAfter() time.Duration {
	if c.MaxAge > 0 {
		return c.MaxAge
	}
	return 2*c.Window + c.Timeout
}
