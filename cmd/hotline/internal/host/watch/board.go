package watch

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/tune/control"
)

// With these and maxProcesses, the number and the size of the series are bounded.
const (
	maxFindings = 5
	maxLabel    = 200 // bytes
)

// A board is where the watch leaves its latest results for scrapers. Its lock is
// never held while anything is sent.
type board struct {
	mu        sync.Mutex
	entries   map[int]entry // by PID
	listeners map[*listener]bool

	watched, unwatched         int
	surveyedAt                 time.Time
	closeLooks, saved, unsaved int
}

// An entry does not change once it is on the board.
type entry struct {
	program  string
	rows     []diagnose.Row
	findings map[key]float64
}

// A listener collects the windows that end while a profile is being taken.
type listener struct {
	pid     int // or zero for all
	windows []*evidence.Recording
}

func newBoard() *board { return &board{entries: map[int]entry{}, listeners: map[*listener]bool{}} }

// set shows what is known of a process, and passes on its window unless that is nil.
func (b *board) set(c candidate, h *history, window *evidence.Recording) {
	e := entry{program: label(c.name), rows: ledgerOf(h.window).Rows, findings: map[key]float64{}}
	findings := h.findings()
	for _, k := range largest(findings) {
		e.findings[key{k.cause, label(k.subject)}] += findings[k]
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entries[c.pid] = e
	for l := range b.listeners {
		if window != nil && (l.pid == 0 || l.pid == c.pid) {
			l.windows = append(l.windows, window)
		}
	}
}

func largest(findings map[key]float64) []key {
	keys := slices.SortedFunc(maps.Keys(findings), func(p, q key) int {
		return cmp.Or(cmp.Compare(findings[q], findings[p]), cmp.Compare(p.cause, q.cause), cmp.Compare(p.subject, q.subject))
	})
	return keys[:min(len(keys), maxFindings)]
}

// label makes any name a value that Prometheus takes.
func label(name string) string {
	name = strings.ToValidUTF8(name, "\uFFFD")
	return strings.ToValidUTF8(name[:min(len(name), maxLabel)], "")
}

func (b *board) remove(pid int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.entries, pid)
}

func (b *board) surveyed(watched, unwatched int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.watched, b.unwatched, b.surveyedAt = watched, unwatched, time.Now()
}

// count adds one to a counter of the board's.
func (b *board) count(counter *int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*counter++
}

// listen collects a process's windows, or all, until stop is called.
func (b *board) listen(pid int) (stop func() []*evidence.Recording) {
	l := &listener{pid: pid}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listeners[l] = true
	return func() []*evidence.Recording {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.listeners, l)
		return l.windows
	}
}

func (b *board) metrics() *control.Metrics {
	const own = "hotline_watch_"
	page := new(control.Metrics)
	b.mu.Lock()
	entries := maps.Clone(b.entries)
	page.Add(own+"processes", "Processes that are watched.", float64(b.watched))
	page.Add(own+"unwatched_processes", "Processes that could not be inspected or sampled.", float64(b.unwatched))
	page.Add(own+"survey_timestamp_seconds", "When processes were last looked for, as they are every few seconds.", float64(max(0, b.surveyedAt.Unix())))
	page.Add(own+"close_looks_total", "Close looks at a process in which an account had grown.", float64(b.closeLooks))
	page.Add(own+"recordings_total", "Recordings that were saved.", float64(b.saved))
	page.Add(own+"unsaved_recordings_total", "Recordings that could not be saved.", float64(b.unsaved))
	b.mu.Unlock()
	for _, pid := range slices.Sorted(maps.Keys(entries)) {
		e, id := entries[pid], strconv.Itoa(pid)
		for _, row := range e.rows {
			page.Add("hotline_cpus", "CPUs in an account of the process's ledger, over the last 8 seconds.", row.CPUs,
				"pid", id, "program", e.program, "account", string(row.Account))
		}
		for _, k := range largest(e.findings) {
			page.Add("hotline_finding_cpus", "CPUs that one of the process's largest findings takes, busy or idle.", e.findings[k],
				"pid", id, "program", e.program, "cause", string(k.cause), "subject", k.subject)
		}
	}
	return page
}
