package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A Prediction is false sharing that the run did not have, and would have with
// memory laid out another way.
type Prediction struct {
	// LineSize is that of the cache lines on which it appears.
	LineSize int `json:"line_size"`
	// Shift is how many bytes further on the objects would have to lie.
	Shift int `json:"shift,omitempty"`
	// When says the same in words. Package report fills it in.
	When string `json:"when"`
	Finding
}

// predict diagnoses a modelled run's other layouts. For each subject it keeps
// the wider lines, and the worst of the alignments.
func (a *analysis) predict(index int) []Prediction {
	if a.run.Model == nil {
		return nil
	}
	var all []Prediction
	for _, layout := range a.run.Model.Predictions {
		for _, f := range a.findingsIn(layout) {
			p := Prediction{LineSize: layout.LineSize, Shift: layout.Shift, Finding: f}
			if p.Run = index; f.Cause == FalseSharing && !a.covers(&f) {
				all = append(all, p)
			}
		}
	}
	slices.SortStableFunc(all, func(p, q Prediction) int { return cmp.Compare(q.rank, p.rank) })
	var kept []Prediction
	for _, p := range all {
		if !slices.ContainsFunc(kept, func(q Prediction) bool { return q.LineSize == p.LineSize && q.involves(p.Subject) }) {
			kept = append(kept, p)
		}
	}
	return kept
}

func (a *analysis) findingsIn(layout evidence.Prediction) []Finding {
	run := *a.run
	run.LineSize, run.Lines = layout.LineSize, layout.Lines
	other := newAnalysis(&run)
	return countedOf(other.sharingCandidates())
}

// covers reports whether the run's findings already name all of f's parties, or
// have its subject padded against any neighbour.
func (a *analysis) covers(f *Finding) bool {
	found := slices.Concat(a.findings, a.opportunities)
	padded := slices.ContainsFunc(found, func(g Finding) bool {
		return g.Subject == f.Subject && (g.Kind == Objects || g.Kind == Elements || g.Kind == Globals)
	})
	return padded || !slices.ContainsFunc(f.Parties, func(p Party) bool {
		return !slices.ContainsFunc(found, func(g Finding) bool { return g.involves(p.Name) })
	})
}

func (f *Finding) involves(name string) bool {
	return f.Subject == name || slices.ContainsFunc(f.Parties, func(p Party) bool { return p.Name == name })
}
