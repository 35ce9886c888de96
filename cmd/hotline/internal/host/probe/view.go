package probe

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

// A section is one test's results.
type section struct {
	Title string
	About string
	Maps  []heatMap
	Table *table
	Gist  string // the conclusion, if there is one
}

// A table's first Labels columns are text, and the rest figures.
type table struct {
	Labels int
	Header []string
	Rows   [][]string
	Bars   []float64 // if any, the length of each row's bar, from 0 to 1
}

func (t *table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// bars gives each row a bar in proportion to its figure.
func (t *table) bars(figures []Figure) {
	_, high := extremes(figures)
	for _, f := range figures {
		t.Bars = append(t.Bars, float64(f/max(high, 1e-9)))
	}
}

func sections(r *Report) []section {
	var all []section
	if r.Latency != nil {
		all = append(all, latency(r.Latency))
	}
	if len(r.MESI) > 0 {
		all = append(all, mesi(r.MESI))
	}
	if r.Accesses != nil {
		all = append(all, accesses(r.Accesses))
	}
	if r.FalseSharing != nil {
		all = append(all, falseSharing(r.FalseSharing))
	}
	if r.Memory != nil {
		all = append(all, memory(r.Memory))
	}
	if len(r.Speeds) > 0 {
		all = append(all, speeds(r.Speeds))
	}
	if len(r.Delays) > 0 {
		all = append(all, delays(r.Delays))
	}
	return all
}

func latency(l *Latency) section {
	s := section{
		Title: "Core-to-core latency",
		About: "Nanoseconds for a cache line to pass one way between two CPUs.",
		Maps:  []heatMap{newHeatMap("", "CPU", "CPU", "ns", l.Ns, false)},
		Table: &table{Labels: 1, Header: []string{"relation", "pairs", "min", "median", "max"}},
	}
	if l.Sampled {
		s.About += fmt.Sprintf(" A sample of %d CPUs.", len(l.Ns.Rows))
	}
	if len(l.Relations) == 0 {
		s.Table = nil
	}
	for _, r := range l.Relations {
		s.Table.add(r.Relation, strconv.Itoa(r.Pairs), number(r.Min), number(r.Median), number(r.Max))
	}
	return s
}

func mesi(pairs []Coherence) section {
	t := &table{Labels: 4, Header: []string{"access", "the line is", "here", "there"}}
	for _, pair := range pairs {
		t.Header = append(t.Header, pair.Relation)
	}
	arrows := strings.NewReplacer(">", "→")
	var first []Figure
	for i, tr := range pairs[0].Transitions {
		row := []string{tr.Access, whereabouts(tr), arrows.Replace(tr.Here), arrows.Replace(tr.There)}
		for _, pair := range pairs {
			row = append(row, number(pair.Transitions[i].Ns))
		}
		t.add(row...)
		first = append(first, tr.Ns)
	}
	if len(pairs) == 1 {
		t.bars(first)
	}
	return section{Title: "MESI transitions", About: "Nanoseconds for an access, by the line's state in two cores. A write is an atomic add and a fence.", Table: t}
}

func whereabouts(t Transition) string {
	return map[string]string{
		"MI": "dirty here", "EI": "clean here", "SS": "in both",
		"IE": "clean there", "IM": "dirty there", "II": "in memory",
	}[t.Here[:1]+t.There[:1]]
}

func pairName(p Pair) string {
	return fmt.Sprintf("CPUs %d and %d (%s)", p.CPUs[0], p.CPUs[1], p.Relation)
}

func accesses(a *Accesses) section {
	s := section{
		Title: "Atomic and plain accesses",
		About: "Nanoseconds for an operation in a loop.",
		Table: &table{Labels: 1, Header: []string{"operation", "alone", "contended"}},
	}
	if a.Pair != nil {
		s.About += " Contended: " + pairName(*a.Pair) + " on one word."
	}
	var contended []Figure
	for _, op := range a.Operations {
		s.Table.add(op.Name, number(op.Alone), number(op.Contended))
		contended = append(contended, op.Contended)
	}
	s.Table.bars(contended)
	return s
}

func falseSharing(f *FalseSharing) section {
	s := section{
		Title: "False sharing",
		About: "Nanoseconds for an atomic add, as " + pairName(f.Pair) + " each add to their own word.",
		Table: &table{Header: []string{"bytes apart", "ns"}},
		Gist:  "The costs show no clear step: the two CPUs may share a core of the host, or the machine was busy.",
	}
	var costs []Figure
	for _, g := range f.Gaps {
		s.Table.add(strconv.Itoa(g.Bytes), number(g.Ns))
		costs = append(costs, g.Ns)
	}
	s.Table.bars(costs)
	if f.Ends > 0 {
		s.Gist = fmt.Sprintf("False sharing ends at %d bytes. Closer than that, an add costs %.1fx as much.", f.Ends, costs[0]/costs[len(costs)-1])
	}
	return s
}

func memory(m *Memory) section {
	s := section{Title: "Memory", About: "Reads by one node's CPUs (rows) of one node's memory (columns)."}
	if len(m.Ns.Rows) == 1 && len(m.Ns.Columns) == 1 {
		s.About = fmt.Sprintf("Reads by node %d's CPUs of node %d's memory.", m.Ns.Rows[0], m.Ns.Columns[0])
		s.Table = &table{Header: []string{"latency, ns", "one core, GB/s", "all cores, GB/s"}}
		s.Table.add(number(m.Ns.Values[0][0]), number(m.OneCore.Values[0][0]), number(m.AllCores.Values[0][0]))
		return s
	}
	s.Maps = []heatMap{
		newHeatMap("Latency, ns", "CPUs of node", "memory of node", "ns", m.Ns, false),
		newHeatMap("Bandwidth of one core, GB/s", "CPUs of node", "memory of node", "GB/s", m.OneCore, true),
		newHeatMap("Bandwidth of all cores, GB/s", "CPUs of node", "memory of node", "GB/s", m.AllCores, true),
	}
	return s
}

// speeds lists the cores of a small machine, and draws those of a large one as a strip.
func speeds(cores []Speed) section {
	s := section{Title: "Core speed", About: "Integer work on one core at a time. The fastest scores 100."}
	strip := Matrix{Rows: []int{0}, Values: make([][]Figure, 1)}
	t := &table{Labels: 2, Header: []string{"CPU", "kind", "steps/µs", "score"}}
	slowest := cores[0]
	for _, c := range cores {
		strip.Columns, strip.Values[0] = append(strip.Columns, c.CPU), append(strip.Values[0], c.Score)
		t.add(strconv.Itoa(c.CPU), c.Kind, number(c.Steps), number(c.Score))
		if c.Score > 0 && c.Score < slowest.Score {
			slowest = c
		}
	}
	if len(cores) <= maxNumberedColumns {
		t.bars(strip.Values[0])
		s.Table = t
		return s
	}
	s.Maps = newHeatMap("", "", "CPU", "points", strip, true).wrap(maxNumberedColumns)
	s.Gist = fmt.Sprintf("The slowest of %s is CPU %d's, with %s.", text.Plural(len(cores), "core"), slowest.CPU, number(slowest.Score))
	return s
}

func delays(all []Delay) section {
	t := &table{Labels: 1, Header: []string{"to", "median", "p99", "max", "samples"}}
	for _, d := range all {
		t.add(d.What, number(d.Median/1000), number(d.P99/1000), number(d.Max/1000), strconv.Itoa(d.Samples))
	}
	return section{Title: "Wake-up and preemption", About: "Microseconds from when something should run until it does.", Table: t}
}

// number gives a figure two or three digits; one that was not measured is "-".
func number(f Figure) string {
	switch {
	case f == 0:
		return "-"
	case f < 0.995:
		return fmt.Sprintf("%.2f", f)
	case f < 99.95:
		return fmt.Sprintf("%.1f", f)
	}
	return fmt.Sprintf("%.0f", f)
}
