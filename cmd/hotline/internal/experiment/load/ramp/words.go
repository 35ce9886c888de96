package ramp

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
)

func number(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func latency(d time.Duration) string {
	return text.UnlessZero(float64(d), func(ns float64) string { return text.Duration(ns, 3) })
}

// load describes the amount of load in a step.
func (r *Report) load(amount float64) string {
	if r.Sweep == sweepRate {
		return number(amount) + " requests/s"
	}
	return text.Plural(int(amount), "client")
}

// context returns what a series' heading says after the server.
func (r *Report) context(s *Series) string {
	parts := []string{r.Protocol}
	if r.URLs > 1 {
		parts = append(parts, text.Plural(r.URLs, "URL"))
	}
	if s.GOMAXPROCS > 0 {
		parts = append(parts, fmt.Sprintf("GOMAXPROCS=%d", s.GOMAXPROCS))
	}
	return strings.Join(append(parts, text.Digits(s.Points[0].Seconds, 2)+" s per step"), ", ")
}

// conclusion says where the knee is.
func (r *Report) conclusion(s *Series) string {
	last := s.Points[len(s.Points)-1]
	switch k := s.Knee; {
	case s.Verdict == scale.Inconclusive:
		return "Inconclusive: " + s.Reason + "."
	case k == nil && s.Limit != "":
		return fmt.Sprintf("The knee is below %s: only %s per second were answered.", r.load(s.Points[0].Load), text.Count(s.Points[0].Rate.Value))
	case k == nil && r.Sweep == sweepRate:
		return fmt.Sprintf("It keeps up with %s, with a p99 of %s. Raise -rate to find the knee.", r.load(last.Load), latency(last.Latency.P99))
	case k == nil && len(s.Points) == 1:
		return fmt.Sprintf("%s requests/s at %s, with a p99 of %s.", text.Count(last.Rate.Value), r.load(last.Load), latency(last.Latency.P99))
	case k == nil:
		return fmt.Sprintf("No knee up to %s, at %s requests/s. Raise -c to find it.", r.load(last.Load), text.Count(last.Rate.Value))
	case r.Sweep == sweepRate:
		return fmt.Sprintf("Knee: %s, with a p99 of %s.%s", r.load(k.Load), latency(k.Latency.P99), r.beyond(s))
	default:
		return fmt.Sprintf("Knee: %s requests/s at %s, with a p99 of %s.%s", text.Count(k.Rate.Value), r.load(k.Load), latency(k.Latency.P99), r.beyond(s))
	}
}

// beyond says what more load than the knee's does.
func (r *Report) beyond(s *Series) string {
	good := r.good(s)
	switch last := good[len(good)-1]; {
	case last == s.Knee:
		return ""
	case r.Sweep == sweepRate:
		return fmt.Sprintf(" At %s a backlog builds.", number(good[slices.Index(good, s.Knee)+1].Load))
	case last.Rate.High < nearPeak*s.Knee.Rate.Value:
		return fmt.Sprintf(" More clients make it slower, by %s at %s.", text.Percent(1-last.Rate.Value/s.Knee.Rate.Value), number(last.Load))
	}
	return " More clients only add latency."
}

// findings returns the sentences that follow the conclusion.
func (r *Report) findings(s *Series) []string {
	var lines []string
	best := r.best(s)
	limit, witness := s.witness()
	switch c := witness.CPUs; {
	case s.Verdict == scale.Inconclusive:
	case limit == OtherWork:
		lines = append(lines, "Other work "+tookCPUs(c)+".")
	case limit == Pool:
		lines = append(lines, fmt.Sprintf("The pool is the limit: requests wait for one of its %s. Raise -pool to find the server's limit.", text.Plural(witness.Connections, "connection")))
	case limit == Machine:
		lines = append(lines, fmt.Sprintf("The machine is the limit: its %s were busy, and the load generator had %.1f of them. Loaded from elsewhere, the server may do more.",
			text.Plural(c.Shared, "CPU"), c.Generator))
	}
	if limit == Machine && best.CPUs.Server == 0 {
		lines = append(lines, "Without -pid, hotline cannot distinguish the server from other work on those CPUs.")
	} else if c := s.Points[len(s.Points)-1].CPUs; limit == Server && c.Server == 0 && c.Shared > 0 && c.Busy >= full*float64(c.Shared) {
		lines = append(lines, "The machine's CPUs were all busy, and without -pid hotline cannot distinguish the server from other work on them.")
	}
	if c := best.CPUs; c.Server > 0 && s.Peak > 0 {
		lines = append(lines, fmt.Sprintf("At its peak the server used %.1f CPUs: %s of CPU time per request, or %s requests per CPU-second.",
			c.Server, text.Duration(1e9*c.Server/best.Rate.Value, 3), text.Count(best.Rate.Value/c.Server)))
	}
	if last := s.Points[len(s.Points)-1]; r.failed(last) && len(s.Points) > 1 {
		lines = append(lines, fmt.Sprintf("The ramp stopped at %s, where %s.", r.load(last.Load), r.failure(last)))
	}
	if f := s.Fit; f != nil {
		law := fmt.Sprintf("Universal Scalability Law: contention %s, coherence %s", f.Sigma.Describe(text.Percent), f.Kappa.Describe(text.Percent))
		if f.Peak.High <= s.Points[len(s.Points)-1].Load {
			law += "; peaks at " + f.Peak.Describe(func(n float64) string { return number(math.Round(n)) }) + " clients"
		}
		lines = append(lines, law+".")
	}
	return lines
}

// tookCPUs ends a sentence about other work.
func tookCPUs(c CPUs) string {
	return fmt.Sprintf("took %.1f CPUs that the server or the generator was ready to use, so the server may do more than this. "+
		"That includes any of the server's backends on this machine: give those their own CPUs, and stop other work", c.Lost)
}

// failure describes a step that passed the limit on errors.
func (r *Report) failure(p *Point) string {
	return fmt.Sprintf("%s of the requests failed (%s), over the limit of %s", text.Percent(p.ErrorRate), kinds(p.Errors), text.Percent(r.MaxErrors))
}

var failureWords = map[load.Failure]string{
	load.Timeout: "timed out", load.Connect: "could not connect", load.Handshake: "failed the TLS handshake",
	load.Closed: "lost their connection", load.Protocol: "broke the protocol", load.TooLarge: "too large",
	load.Exhausted: "found no file descriptor or port",
}

// kinds lists failures, the most frequent first.
func kinds(errors map[load.Failure]int64) string {
	var parts []string
	for _, f := range slices.SortedFunc(maps.Keys(errors), func(a, b load.Failure) int { return cmp.Or(cmp.Compare(errors[b], errors[a]), cmp.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprintf("%d %s", errors[f], cmp.Or(failureWords[f], "with "+strings.ReplaceAll(string(f), "-", " "))))
	}
	return strings.Join(parts, ", ")
}

// notes returns what is worth knowing about a series' figures.
func (r *Report) notes(s *Series) []string {
	var notes, late []string
	tolerated := map[load.Failure]int64{}
	var dialed, good int64
	for _, p := range r.good(s) {
		for f, n := range p.Errors {
			tolerated[f] += n
		}
		dialed, good = dialed+p.Dialed, good+p.Good
		if !p.behind() && (4*p.Lag.P50 > p.Latency.P50 || 2*p.Lag.P99 > p.Latency.P99) {
			late = append(late, number(p.Load))
		}
	}
	if len(tolerated) > 0 {
		notes = append(notes, "Errors within the limit: "+kinds(tolerated)+".")
	}
	if r.Sweep == sweepRate && len(late) > 0 {
		notes = append(notes, fmt.Sprintf("At %s requests/s, much of the p50 or p99 comes from the load generator sending late. "+
			"-json also gives the latency from the actual send.", strings.Join(late, ", ")))
	}
	if dialed*10 > good && !strings.HasSuffix(r.Protocol, "without keep-alive") {
		notes = append(notes, fmt.Sprintf("The server keeps closing connections: %d responses took %d new ones.", good, dialed))
	}
	return notes
}

// idleFindings says what the idle connections cost.
func (r *Report) idleFindings(i *Idle) []string {
	memory := "Their memory is measured on Linux, given -pid or the server's command."
	if i.BytesEach != nil {
		memory = fmt.Sprintf("Each takes %.1f KiB: the server's resident memory went from %s to %s, and to %s under load with them open.",
			*i.BytesEach/(1<<10), text.Bytes(i.Before), text.Bytes(i.After), text.Bytes(i.Loaded))
		if i.After-i.Before < 8<<20 {
			memory += " Such a small growth is imprecise: try more connections, on a fresh server."
		}
	}
	lines := []string{memory, r.idleEffect(i)}
	if i.Kept < i.Opened {
		lines = append(lines, fmt.Sprintf("The server had closed %d of them by the end, so these figures understate their cost.", i.Opened-i.Kept))
	}
	return lines
}

// idleEffect names the figures that were clearly worse than in both steps without idle
// connections.
func (r *Report) idleEffect(i *Idle) string {
	before, with, after := i.Steps[0], i.Steps[1], i.Steps[2]
	if r.failed(with) {
		return "Beside them, " + r.failure(with) + "."
	}
	var effects []string
	worse := func(name string, by float64, cost func(*Point) float64) {
		a, b := cost(before), cost(after)
		if ratio := cost(with) / max(a, b); ratio > max(by, max(a, b)/min(a, b)) {
			effects = append(effects, fmt.Sprintf(name, text.Times(cost(with)/((a+b)/2))))
		}
	}
	worse("throughput is %s lower", 1.15, func(p *Point) float64 { return 1 / p.Rate.Value })
	worse("the p50 is %s as long", 1.15, func(p *Point) float64 { return float64(p.Latency.P50) })
	worse("the p99 is %s as long", 1.5, func(p *Point) float64 { return float64(p.Latency.P99) })
	worse("the p99.9 is %s as long", 3, func(p *Point) float64 { return float64(p.Latency.P999) })
	if effects == nil {
		return "They have no clear effect on the other requests' throughput or latency."
	}
	return "Beside them " + strings.Join(effects, ", and ") + "."
}

// procsFindings says what the curve through the peaks shows.
func (r *Report) procsFindings() []string {
	var lines []string
	for _, f := range r.Fits {
		lines = append(lines, f.Describe())
	}
	if len(r.Fits) == 0 {
		return []string{"No curve is fitted: that needs 3 values of GOMAXPROCS, within the usable CPUs, at which the server is the limit."}
	}
	for _, p := range r.Fits[len(r.Fits)-1].Predictions {
		lines = append(lines, fmt.Sprintf("Modelled for %s: %s requests/s.", text.Plural(p.GOMAXPROCS, "CPU"), p.Rate.Describe(text.Count)))
	}
	return lines
}

func (r *Report) diagnosisHeading() string {
	s := "Diagnosis at " + r.load(r.Diagnosis.Load)
	if r.Diagnosis.GOMAXPROCS > 0 {
		s += fmt.Sprintf(" and GOMAXPROCS=%d", r.Diagnosis.GOMAXPROCS)
	}
	if knee := r.Series[len(r.Series)-1].Knee; knee != nil && knee.Load < r.Diagnosis.Load {
		s += ", just past the knee"
	}
	return s
}
