// Package watch keeps the ledger of running processes all day.
//
// One goroutine samples them all lightly, and diagnoses each in windows of about
// eight seconds. When an account grows, a second goroutine looks at that process as
// "hotline attach" does, and a third saves what was found. Nothing that they or a
// scraper do can hold the first one up.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// A window has a few more looks than a diagnosis needs.
	looksPerWindow = 24
	// looksPerSurvey is how often processes that have come and gone are looked for.
	looksPerSurvey = 8
	closeLookTime  = 5 * time.Second
	maxProcesses   = 256
)

// Options say what to watch, and where the results go.
type Options struct {
	Targets Targets
	Dir     string // of the recordings
	Keep    int64  // the most bytes of them
	Log     io.Writer
}

// A Watcher watches processes. Its [Watcher.Server] may be used while it runs.
type Watcher struct {
	finder   *finder
	ring     *ring
	log      *log.Logger
	board    *board
	programs programs

	processes []*process
	refused   map[identity]time.Time // those that could not be watched, and when

	looking  *process // the one that is being looked at closely
	looked   chan closeLook
	unsaved  chan *diagnose.Report
	children sync.WaitGroup
}

// New prepares a watch, or says why there can be none.
func New(o Options) (*Watcher, error) {
	if os.Getenv("GOGC") == "" {
		// Most of the heap is the programs' tables, which never die and cost little to mark.
		debug.SetGCPercent(25)
	}
	finder, err := newFinder(o.Targets)
	if err != nil {
		return nil, err
	}
	ring, err := openRing(o.Dir, o.Keep)
	if err != nil {
		return nil, err
	}
	const mostUnsaved = 64
	w := &Watcher{
		finder: finder, ring: ring, log: log.New(o.Log, "", log.LstdFlags), board: newBoard(),
		programs: programs{}, refused: map[identity]time.Time{},
		looked: make(chan closeLook, 1), unsaved: make(chan *diagnose.Report, mostUnsaved),
	}
	if len(o.Targets.PIDs) == 0 {
		return w, sample.Check()
	}
	for _, c := range finder.find() {
		if err := w.add(c); err != nil {
			w.dropAll()
			return nil, fmt.Errorf("%v: %w", c, err)
		}
	}
	return w, nil
}

func (w *Watcher) say(format string, args ...any) {
	w.log.Print(strings.ReplaceAll(terminal.Printable(fmt.Sprintf(format, args...)), "\n", `\n`))
}

// Run watches until ctx ends, whatever becomes of the processes.
func (w *Watcher) Run(ctx context.Context) {
	w.children.Go(w.saveAll)
	defer w.children.Wait()
	defer close(w.unsaved)
	defer w.dropAll()
	for tick := 0; ; tick++ {
		if tick%looksPerSurvey == 0 {
			w.survey()
		}
		// An uneven rest cannot fall in step with a target's own timers.
		select {
		case <-ctx.Done():
			return
		case <-time.After(sample.LightTick/2 + rand.N(sample.LightTick)):
		}
		w.look(ctx)
	}
}

func (w *Watcher) look(ctx context.Context) {
	// A look can hold up the next process, which must not always be the same one.
	rand.Shuffle(len(w.processes), func(i, j int) { w.processes[i], w.processes[j] = w.processes[j], w.processes[i] })
	w.processes = slices.DeleteFunc(w.processes, func(p *process) bool {
		ended := p.light.Look()
		if p.looks++; ended {
			w.say("%v has ended, or runs another program", p)
			w.drop(p)
		}
		return ended
	})
	select {
	case l := <-w.looked:
		w.endCloseLook(l)
	default:
	}
	w.processes = slices.DeleteFunc(w.processes, func(p *process) bool {
		if p.looks < looksPerWindow {
			return false
		}
		w.endWindow(ctx, p)
		err := p.renew(w.programs)
		if err != nil {
			w.refuse(p.candidate, err)
			w.drop(p)
		}
		return err != nil
	})
}

// survey begins to watch the processes that are new.
func (w *Watcher) survey() {
	const retryAfter = time.Minute
	watched, refused := map[int]bool{}, w.refused
	for _, p := range w.processes {
		watched[p.pid] = true
	}
	w.refused = map[identity]time.Time{}
	for _, c := range w.finder.find() {
		if at, ok := refused[c.identity]; ok {
			if w.refused[c.identity] = at; time.Since(at) < retryAfter {
				continue
			}
		}
		if !watched[c.pid] {
			if err := w.add(c); err != nil {
				w.refuse(c, err)
			}
		}
	}
	w.board.surveyed(len(w.processes), len(w.refused)+w.finder.hidden)
}

// refuse says once why a process is not watched.
func (w *Watcher) refuse(c candidate, err error) {
	if _, said := w.refused[c.identity]; !said {
		w.say("%v cannot be watched: %v", c, err)
	}
	w.refused[c.identity] = time.Now()
}

func (w *Watcher) add(c candidate) error {
	if len(w.processes) >= maxProcesses {
		return fmt.Errorf("one watch takes at most %d processes: give each of several its own -cgroup", maxProcesses)
	}
	p := &process{candidate: c}
	if err := p.attach(w.programs); err != nil {
		return err
	}
	delete(w.refused, c.identity)
	w.processes = append(w.processes, p)
	w.say("watching %v", p)
	return nil
}

func (w *Watcher) drop(p *process) {
	p.detach(w.programs)
	w.board.remove(p.pid)
}

func (w *Watcher) dropAll() {
	for _, p := range w.processes {
		w.drop(p)
	}
	w.processes = nil
}

func (w *Watcher) endWindow(ctx context.Context, p *process) {
	report := diagnose.Diagnose(p.light.Lap())
	if p.looks = 0; p.history.window == nil && report.Recording.Runs[0].Census == nil {
		w.say("%v: its goroutines cannot be seen, so locks and pools will be missed: %s", p, strings.Join(report.Runs[0].BlindSpots, "; "))
	}
	if p.history.addWindow(report, time.Now()) {
		w.save(report)
	}
	w.board.set(p.candidate, &p.history, report.Recording)
	if w.looking != nil || !p.history.wantsCloseLook(time.Now()) {
		return
	}
	w.looking = p
	p.history.beginCloseLook()
	w.children.Go(func() { w.looked <- lookClosely(ctx, p.candidate) })
}

// A closeLook is what an attach found.
type closeLook struct {
	report *diagnose.Report
	err    error
}

func lookClosely(ctx context.Context, c candidate) closeLook {
	defer debug.FreeOSMemory() // the program's debug information is most of what was used
	// eBPF would cost every process on the machine something, and more memory than all the rest.
	rec, err := engine.Attach(ctx, c.pid, closeLookTime, engine.Options{Untraced: true})
	if err != nil {
		return closeLook{err: err}
	} else if !c.isCurrent() {
		return closeLook{err: errors.New("it has ended")}
	}
	return closeLook{report: diagnose.Diagnose(rec)}
}

func (w *Watcher) endCloseLook(l closeLook) {
	p := w.looking
	w.looking = nil
	w.board.count(&w.board.closeLooks)
	if p.history.endCloseLook(l.report, time.Now()); l.err != nil {
		w.say("%v could not be looked at closely: %v", p, l.err)
		return
	}
	if r := l.report; r.Verdict == diagnose.Limited || r.Runs[0].Doubt == diagnose.NotExplained {
		w.save(r)
	}
	if p.light != nil {
		w.board.set(p.candidate, &p.history, nil)
	}
}

func (w *Watcher) save(r *diagnose.Report) {
	select {
	case w.unsaved <- r:
	default: // the disk has stalled
		w.board.count(&w.board.unsaved)
	}
}

func (w *Watcher) saveAll() {
	for r := range w.unsaved {
		if path, err := w.ring.save(r.Recording); err != nil {
			w.board.count(&w.board.unsaved)
			w.say("%s; not saved: %v", summary(r), err)
		} else {
			w.board.count(&w.board.saved)
			w.say("%s; saved in %s", summary(r), path)
		}
	}
}

func summary(r *diagnose.Report) string {
	what := fmt.Sprintf("%.1f CPUs unexplained", r.Runs[0].Ledger.Of(diagnose.Unexplained))
	if len(r.Findings) > 0 {
		f := &r.Findings[0]
		what = fmt.Sprintf("%s %s takes %.1f CPUs", f.Cause, f.Subject, f.CPUs)
	}
	return fmt.Sprintf("%s: %s", title(r.Recording.Runs[0]), what)
}

func title(run *evidence.Run) candidate {
	return candidate{identity: identity{pid: run.Instance.PID}, name: run.Program}
}
