package web

import (
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/flame"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/blame"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

const (
	// graphBytes is the room for all of a page's flame graphs.
	graphBytes = 3 << 20

	maxLabelBytes = 200
)

// A graphView is one tab of a run's flame graphs.
type graphView struct {
	Name, Meaning string
	Graph         *flame.Graph

	parts []blame.Part
	unit  string
}

// graphs returns the flame graphs for which a run has stacks, in about size bytes.
func graphs(run blame.Run, cpu []blame.Part, engine evidence.Engine, size int) []graphView {
	waits, source := run.LockWait()
	working, idle := run.OffCPU()
	views := []graphView{
		{Name: "CPU", Meaning: "Sampled CPU time. Callers are above their callees.", parts: cpu, unit: "us"},
		{Name: "Off CPU", Meaning: "Time that goroutines with work in hand were asleep or waited to run, summed over goroutines.", parts: working, unit: "us"},
		{Name: "Idle waiters", Meaning: "Time that goroutines waited for work, for others to finish, or in the background. It costs nothing, however long it is.", parts: idle, unit: "us"},
		{Name: "Lock wait", Meaning: source, parts: waits, unit: "us"},
		{Name: "Lock holders", Meaning: "Time that others waited, by the code that unlocked, from the mutex profile.", parts: run.LockHolders(), unit: "us"},
	}
	if run.Baseline != nil {
		alone := graphView{Name: "CPU, on one CPU", Meaning: "The same benchmark at GOMAXPROCS=1. What is wide here too is slow, but no reason why it does not scale.", unit: "us"}
		for _, s := range run.Baseline.Samples {
			alone.parts = append(alone.parts, blame.Part{Sample: s})
		}
		views = append(views, alone)
	}
	if engine == evidence.EngineModel {
		views = append(views, graphView{Name: "Line transfers", Meaning: "Modelled transfers of each finding's costliest line, and transfers and waits at locks.", parts: run.Transfers(), unit: "transfers"})
	}
	views = slices.DeleteFunc(views, func(v graphView) bool { return len(v.parts) == 0 })
	l := newLabeller(run)
	for i := range views {
		stacks := l.stacks(views[i].parts, views[i].unit)
		views[i].Graph = flame.New(stacks, l.labels, views[i].unit, size/len(views))
	}
	return slices.DeleteFunc(views, func(v graphView) bool { return v.Graph == nil })
}

// A labeller gives a run's functions and findings their labels.
type labeller struct {
	run     blame.Run
	labels  []flame.Label
	byFrame []int32
	leaves  map[flame.Label]int32
}

func newLabeller(run blame.Run) *labeller {
	l := &labeller{run: run, leaves: map[flame.Label]int32{}}
	byFunction := map[string]int32{}
	for _, f := range run.Frames {
		id, ok := byFunction[f.Function]
		if !ok {
			id = l.add(flame.Label{Text: run.ShortName(f.Function), Color: codeColor(run.Run, f.ImportPath())})
			byFunction[f.Function] = id
		}
		l.byFrame = append(l.byFrame, id)
	}
	return l
}

// codeColor tells the user's code, dependencies and the standard library apart.
// A profile from a file names no module, so there the first two are one.
func codeColor(run *evidence.Run, importPath string) string {
	host, _, _ := strings.Cut(importPath, "/")
	switch standard := !strings.Contains(host, "."); {
	case run.IsOwn(importPath), !standard && run.Module == "":
		return "series-1"
	case standard:
		return "muted"
	}
	return "series-2"
}

func (l *labeller) add(label flame.Label) int32 {
	if len(label.Text) > maxLabelBytes {
		label.Text = strings.ToValidUTF8(label.Text[:maxLabelBytes], "") + "…"
	}
	l.labels = append(l.labels, label)
	return int32(len(l.labels) - 1)
}

func (l *labeller) stacks(parts []blame.Part, unit string) []flame.Stack {
	stacks := make([]flame.Stack, len(parts))
	for i, part := range parts {
		frames := l.run.Stacks[part.Stack]
		// Every goroutine's stack starts with this, which says nothing.
		if n := len(frames); n > 1 && evidence.TraitOf.Get(l.run.Frames[frames[n-1]].Function) == evidence.EndsGoroutine {
			frames = frames[:n-1]
		}
		s := flame.Stack{Labels: make([]int32, 0, len(frames)+1), Weight: part.Count}
		if unit == "us" {
			s.Weight = part.Time.Microseconds()
		}
		for _, frame := range slices.Backward(frames) {
			s.Labels = append(s.Labels, l.byFrame[frame])
		}
		if part.Finding != nil || part.Field != "" || part.Account != "" {
			s.Labels = append(s.Labels, l.leaf(part))
		}
		stacks[i] = s
	}
	return stacks
}

// leaf returns the label that ends a stack and says what its time went to.
func (l *labeller) leaf(part blame.Part) int32 {
	label := flame.Label{Text: part.Field, Color: "muted", Solid: true}
	if part.Account != "" {
		label.Text = strings.TrimSuffix(words.Cause(part.Account)+": "+part.Field, ": ")
	}
	if f := part.Finding; f != nil {
		label.Text, label.Color = words.Cause(f.Cause)+": "+f.Subject, findingColor(slices.Index(l.run.Findings, f))
	}
	if _, ok := l.leaves[label]; !ok {
		l.leaves[label] = l.add(label)
	}
	return l.leaves[label]
}
