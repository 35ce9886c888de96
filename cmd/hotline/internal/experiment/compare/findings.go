package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

// diagnose adds both sides' ledgers. The timing stands without them, so a failure is only noted.
func (s *session) diagnose(c *Comparison, record func(side int) (*evidence.Recording, error)) {
	if !s.Diagnose {
		return
	}
	var sides [2]*Diagnosis
	for i := range sides {
		rec, err := record(i)
		if err == nil && rec.Runs[0].Failure != "" {
			err = errors.New(rec.Runs[0].Failure)
		}
		if err != nil {
			c.Notes = append(c.Notes, fmt.Sprintf("There are no ledgers: %s.", strings.TrimSuffix(err.Error(), ".")))
			return
		}
		sides[i] = diagnosisOf(report.Of(rec), 0)
	}
	c.setDiagnoses(sides[0], sides[1])
}

func diagnosisOf(r *diagnose.Report, run int) *Diagnosis {
	own := func(all []diagnose.Finding) []diagnose.Finding {
		return slices.DeleteFunc(append([]diagnose.Finding{}, all...), func(f diagnose.Finding) bool { return f.Run != run })
	}
	return &Diagnosis{Run: r.Runs[run], Findings: own(r.Findings), Opportunities: own(r.Opportunities)}
}

// setDiagnoses needs the comparison's verdict.
func (c *Comparison) setDiagnoses(before, after *Diagnosis) {
	c.Before, c.After = before, after
	c.Cured, c.New = before.without(after, c.Verdict == timing.Faster), after.without(before, c.Verdict == timing.Slower)
}

// without returns the subjects of d's findings that the other side surely lacks.
func (d *Diagnosis) without(other *Diagnosis, otherIsFaster bool) []string {
	subjects := []string{}
	for _, f := range d.All() {
		// Who else wants the CPUs is no property of the code.
		if f.Cause != diagnose.CPUWait && !other.Has(f) && d.gone(f, other, otherIsFaster) && !slices.Contains(subjects, f.Subject) {
			subjects = append(subjects, f.Subject)
		}
	}
	return subjects
}

// Has reports whether d has a finding about the same thing as f. Two fields or
// functions that cost about the same can trade places as a finding's subject.
func (d *Diagnosis) Has(f diagnose.Finding) bool {
	involves := func(f diagnose.Finding, subject string) bool {
		return slices.ContainsFunc(f.Parties, func(p diagnose.Party) bool { return p.Name == subject || p.Function == subject })
	}
	inMemory := func(c diagnose.Cause) bool { return c == diagnose.Lock || c == diagnose.TrueSharing }
	return slices.ContainsFunc(d.All(), func(g diagnose.Finding) bool {
		if g.Cause != f.Cause {
			return g.Subject == f.Subject && inMemory(f.Cause) && inMemory(g.Cause)
		}
		// These are about the whole process, and name it by its ID.
		whole := f.Cause == diagnose.CPUWait || f.Cause == diagnose.Throttling
		return whole || g.Subject == f.Subject || involves(f, g.Subject) || involves(g, f.Subject)
	})
}

// gone reports whether what f costs is missing from the other side. That it is no
// finding there proves little: it may be just too small, or have been overlooked.
func (d *Diagnosis) gone(f diagnose.Finding, other *Diagnosis, otherIsFaster bool) bool {
	const clearly = 2 // times over
	seen := slices.Contains(other.Checked, f.Cause) && other.Failure == ""
	if other.Verdict == diagnose.Inconclusive && other.Doubt != diagnose.NotExplained && other.Doubt != diagnose.TooNoisy {
		seen = false
	}
	switch {
	case !seen:
		return false
	case d.Ledger == nil || other.Ledger == nil:
		return f.Model != nil && f.Model.Severity >= clearly
	}
	hiding := other.unnamed(f.Cause) - d.unnamed(f.Cause)
	if !otherIsFaster {
		for _, vague := range []diagnose.Cause{diagnose.Unexplained, diagnose.Memory} {
			if vague != f.Cause {
				hiding += max(0, other.share(vague)-d.share(vague))
			}
		}
	}
	return clearly*hiding < f.CPUs/d.Ledger.CPUs
}

func (d *Diagnosis) share(account diagnose.Cause) float64 {
	return d.Ledger.Of(account) / d.Ledger.CPUs
}

// unnamed returns the share of the CPUs that is in an account, but in none of its findings.
func (d *Diagnosis) unnamed(account diagnose.Cause) float64 {
	share := d.share(account)
	for _, f := range d.All() {
		if f.Cause == account {
			share -= f.CPUs / d.Ledger.CPUs
		}
	}
	return max(0, share)
}
