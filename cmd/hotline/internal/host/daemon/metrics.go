package daemon

import (
	"net/http"
	"strconv"

	"github.com/hotline-go/hotline/internal/tune/control"
)

// ServeHTTP serves the metrics in Prometheus's text format.
func (d *Daemon) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	const prefix = "gomaxd_"
	var page control.Metrics
	d.mu.Lock()
	page.Add(prefix+"clients", "Processes connected.", float64(len(d.clients)))
	page.Add(prefix+"refused_total", "Peers turned away.", float64(d.refused))
	page.Add(prefix+"dropped_total", "Clients dropped for malformed messages or a timeout.", float64(d.dropped))
	for _, c := range d.sorted() {
		if c.decision.Held == 0 {
			continue
		}
		labels := []string{"pid", strconv.Itoa(c.pid), "name", c.name}
		page.AddController(prefix, c.signals, c.decision, c.events, labels...)
		if c.share > 0 {
			page.Add(prefix+"share_procs", "The process's share of the CPUs.", float64(c.share), labels...)
			page.Add(prefix+"demand_cpus", "The process's estimated demand in CPUs.", c.claim.demand, labels...)
		}
		page.Add(prefix+"traced", "1 if eBPF times its waits; if 0, run_queue_p95_seconds is their mean.", control.Bool(c.traced), labels...)
	}
	d.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_ = page.Write(w) // the scraper has gone
}
