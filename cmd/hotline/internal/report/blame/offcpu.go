package blame

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

// OffCPU divides the time that goroutines were off the CPU. It sets apart those that
// had no work in hand, whose waits are the longest and cost nothing.
func (r Run) OffCPU() (working, idle []Part) {
	for _, s := range r.sleeps {
		switch part := (Part{Sample: s.Sample, Account: s.Account}); {
		case s.Time <= 0:
		case s.Idle:
			idle = append(idle, Part{Sample: s.Sample})
		default:
			if i := slices.IndexFunc(r.Findings, func(f *diagnose.Finding) bool {
				return f.Cause == s.Account && (f.Subject == s.On || f.Together != nil)
			}); i >= 0 {
				part.Finding = r.Findings[i]
			}
			if s.Account == diagnose.Lock || s.Account == diagnose.Pool {
				part.Field = s.On
			}
			working = append(working, part)
		}
	}
	return working, idle
}
