package control

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Metrics gathers samples for Prometheus's text format, which wants them grouped
// by metric. It is written by hand because the library imports no client library.
type Metrics struct {
	names    []string
	families map[string]*strings.Builder
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Add adds a sample, unless it is negative, which stands for missing. A name
// that ends in _total is a counter's. Labels are names and values by turns.
func (p *Metrics) Add(name, help string, value float64, labels ...string) {
	if value < 0 {
		return
	}
	b := p.families[name]
	if b == nil {
		if p.families == nil {
			p.families = map[string]*strings.Builder{}
		}
		b = new(strings.Builder)
		p.names, p.families[name] = append(p.names, name), b
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		fmt.Fprintf(b, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	}
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+labelEscapes.Replace(strings.ToValidUTF8(labels[i+1], "\uFFFD"))+`"`)
	}
	if pairs != nil {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	fmt.Fprintln(b, name, strconv.FormatFloat(value, 'g', -1, 64))
}

// AddController adds what is known of one controller.
func (p *Metrics) AddController(prefix string, s Signals, d Decision, events map[Event]uint64, labels ...string) {
	for _, m := range []struct {
		name, help string
		value      float64
	}{
		{"procs", "GOMAXPROCS in the last step.", float64(s.Procs)},
		{"target_procs", "The setting that the controller holds between trials.", float64(d.Held)},
		{"advice_procs", "The setting that the signals suggest.", float64(d.Advice)},
		{"min_procs", "The lower bound.", float64(s.Min)},
		{"max_procs", "The upper bound.", float64(s.Max)},
		{"usage_cpus", "CPUs that the process uses.", s.Usage},
		{"cgroup_usage_cpus", "CPUs that the cgroup with the quota uses.", s.GroupUsage},
		{"throttled_ratio", "Share of the quota's periods that are throttled.", s.Throttled},
		{"load_cpus", "Busy CPUs among those that the process may use.", s.Load},
		{"delay_p95_seconds", "A goroutine's wait for a P.", s.Delay.Seconds()},
		{"run_queue_p95_seconds", "A thread's wait for a CPU.", s.RunQueue.Seconds()},
	} {
		p.Add(prefix+m.name, m.help, m.value, labels...)
	}
	for _, e := range Events {
		p.Add(prefix+"decisions_total", "Decisions, by kind.", float64(events[e]), append([]string{"event", string(e)}, labels...)...)
	}
}

// Write writes the page.
func (p *Metrics) Write(w io.Writer) error {
	for _, name := range p.names {
		if _, err := io.WriteString(w, p.families[name].String()); err != nil {
			return err
		}
	}
	return nil
}

// Bool returns the value that stands for b.
func Bool(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
