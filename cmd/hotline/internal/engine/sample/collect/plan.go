package collect

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

const (
	wordSize = 8
	// halfLife is how fast the interest in a line fades once it is left alone,
	// and forgetting how often earlier bursts stop counting against a new one.
	halfLife   = 200 * time.Millisecond
	forgetting = 10 * time.Second
	// minPromise is the least share of recent samples, discounted by the bursts
	// already spent on it, that is worth disturbing the target for.
	minPromise = 0.0005
	maxThreads = 12
)

// A Plan is a burst of breakpoints that the collector wants.
type Plan struct {
	Threads []int
	Points  []isa.Breakpoint

	line   *line    // the line to watch, or
	probes []*probe // the instructions to catch
}

// A probe is an instruction whose address the registers did not give away. A
// breakpoint on it sees them before they are overwritten.
type probe struct {
	access *access
	heat   float64
	bursts int
}

type planner struct {
	probes map[uint64]*probe // by PC
	// siteBursts counts the bursts on lines whose hottest party is at a PC.
	siteBursts map[uint64]int
	sinceHalf  time.Duration
	sinceReset time.Duration
	// trap is the least time between two hits on one thread: the cost of a hit.
	trap time.Duration
}

func newPlanner() planner {
	return planner{probes: map[uint64]*probe{}, siteBursts: map[uint64]int{}, trap: together}
}

func (p *planner) missed(a *access) {
	if p.probes[a.pc] == nil {
		p.probes[a.pc] = &probe{access: a}
	}
	p.probes[a.pc].heat++
}

// cool lets old samples fade from the choice of bursts.
func (c *Collector) cool(elapsed time.Duration) {
	p := &c.planner
	p.sinceHalf += elapsed
	p.sinceReset += elapsed
	if p.sinceHalf < halfLife {
		return
	}
	keep, forget := math.Exp2(-float64(p.sinceHalf)/float64(halfLife)), p.sinceReset >= forgetting
	p.sinceHalf = 0
	if forget {
		p.sinceReset = 0
		clear(p.siteBursts)
	}
	for _, l := range c.lines.byAddr {
		l.heat *= keep
		if forget {
			l.watch.recent /= 2
		}
	}
	for _, probe := range p.probes {
		probe.heat *= keep
		if forget {
			probe.bursts /= 2
		}
	}
	for thread, heat := range c.threads {
		if c.threads[thread] = heat * keep; heat < 0.1 {
			delete(c.threads, thread)
		}
	}
}

// Plan returns the most promising burst of at most slots breakpoints, or nil if
// none is worth its cost.
func (c *Collector) Plan(slots int) *Plan {
	var total float64
	for _, heat := range c.threads {
		total += heat
	}
	line, linePromise := c.bestLine()
	probes, probePromise := c.planner.bestProbes(slots)
	if slots == 0 || len(c.threads) < 2 || max(linePromise, probePromise) <= minPromise*total {
		return nil
	}
	if probePromise > linePromise {
		plan := &Plan{Threads: c.threadsFor(nil), probes: probes}
		for _, p := range probes {
			p.bursts++
			plan.Points = append(plan.Points, isa.Breakpoint{Addr: p.access.pc + c.Bias, Execute: true})
		}
		return plan
	}
	if c.resolve(line); line.stack {
		return c.Plan(slots)
	}
	plan := &Plan{Threads: c.threadsFor(line), line: line}
	line.watch.recent++
	c.planner.siteBursts[line.hottest().access.pc]++
	for _, word := range line.chooseWords(c.LineSize/wordSize, slots) {
		plan.Points = append(plan.Points, isa.Breakpoint{Addr: line.addr + uint64(word*wordSize)})
	}
	return plan
}

func (l *line) hottest() *party {
	return slices.MaxFunc(l.parties, func(a, b *party) int { return cmp.Compare(a.heat, b.heat) })
}

// bestLine returns the line that a burst would tell most about. A line counts by
// its own heat or, if it is one of very many that an instruction uses, by that
// instruction's.
func (c *Collector) bestLine() (best *line, promise float64) {
	unwatched := map[uint64]float64{}
	for _, l := range c.lines.byAddr {
		if l.watch.bursts == 0 && !l.stack {
			unwatched[l.hottest().access.pc] += l.heat
		}
	}
	for _, l := range c.lines.byAddr {
		if l.stack || l.heat < 1 {
			continue
		}
		p := l.heat / square(1+l.watch.recent)
		if len(l.conflicts) > 0 {
			p *= 3
		} else if !slices.ContainsFunc(l.parties, func(p *party) bool { return p.access.kind.Writes() }) {
			p /= 2
		}
		if pc := l.hottest().access.pc; l.watch.bursts == 0 {
			p += unwatched[pc] / square(2+c.planner.siteBursts[pc]/2)
		}
		if p > promise {
			best, promise = l, p
		}
	}
	return best, promise
}

func (p *planner) bestProbes(slots int) ([]*probe, float64) {
	promise := func(p *probe) float64 { return p.heat / square(2+2*p.bursts) }
	probes := slices.SortedFunc(maps.Values(p.probes), func(a, b *probe) int { return cmp.Compare(promise(b), promise(a)) })
	if len(probes) == 0 {
		return nil, 0
	}
	return probes[:min(slots, len(probes))], promise(probes[0])
}

func square(n int) float64 { return float64(n * n) }

// threadsFor picks the threads to watch: those last seen on the line, and then
// other busy ones, which differ from burst to burst if there are many.
func (c *Collector) threadsFor(l *line) []int {
	var threads []int
	add := func(thread, limit int) {
		if c.threads[thread] >= 1 && len(threads) < limit && !slices.Contains(threads, thread) {
			threads = append(threads, thread)
		}
	}
	if l != nil {
		for _, p := range l.parties {
			for _, u := range slices.Backward(p.users) {
				add(u.thread, maxThreads/2)
			}
		}
	}
	for thread := range c.threads {
		add(thread, maxThreads)
	}
	return threads
}

// chooseWords picks the words of a line to watch. A conflict shows only if both
// its words are watched at once, so the hottest word and the hottest written one
// stay, while the other slots go round the line looking for parties that timers
// never catch.
func (l *line) chooseWords(words, slots int) []int {
	w := &l.watch
	if w.wordBursts == nil {
		w.wordBursts = make([]int, words)
	}
	heat, written := make([]float64, words), make([]float64, words)
	for _, p := range l.parties {
		heat[p.offset/wordSize] += 1 + p.heat
		if p.access.kind.Writes() {
			written[p.offset/wordSize] += 1 + p.heat
		}
	}
	chosen := []int{slices.Index(heat, slices.Max(heat))}
	if written[chosen[0]] = 0; slices.Max(written) > 0 && slots > 2 {
		chosen = append(chosen, slices.Index(written, slices.Max(written)))
	}
	turn := func(word int) int {
		if heat[word] == 0 {
			return 3 * w.wordBursts[word] // watched before, and nobody came
		}
		return w.wordBursts[word]
	}
	rest := make([]int, 0, words)
	for word := range words {
		if !slices.Contains(chosen, word) {
			rest = append(rest, word)
		}
	}
	slices.SortStableFunc(rest, func(a, b int) int { return cmp.Or(cmp.Compare(turn(a), turn(b)), cmp.Compare(heat[b], heat[a])) })
	chosen = append(chosen, rest...)[:min(slots, words)]
	for _, word := range chosen {
		w.wordBursts[word]++
	}
	return chosen
}
