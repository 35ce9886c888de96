package words

import (
	"fmt"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

// waiting describes the findings in which CPUs are idle because of where work waits.
func (w writer) waiting(f *diagnose.Finding) []string {
	seen, where := &f.Seen, f.Subject
	if len(f.Parties) > 0 {
		where = fmt.Sprintf("%s (%s)", f.Parties[0].Function, f.Parties[0].Position)
	}
	who := "They"
	switch f.Cure {
	case diagnose.AddWorkers:
		f.Summary = fmt.Sprintf("All the work goes through the %s that run %s, and they are always occupied.", goroutines(float64(seen.Limit)), seen.Call)
		if seen.Limit <= 1 {
			f.Summary = fmt.Sprintf("All the work goes through the one goroutine that runs %s, and it is always occupied.", seen.Call)
		}
		if seen.Waiters >= noticeable {
			f.Summary += fmt.Sprintf(" On average %s wait for room in its queue.", goroutines(seen.Waiters))
		}
		f.Advice = "Start more of these workers, if what they wait for can take it. Workers that compute need one for each CPU."
	case diagnose.Parallelise:
		f.Summary = fmt.Sprintf("One goroutine, which runs %s, sets the pace: the other CPUs are idle while it works.", seen.Call)
		f.Advice = fmt.Sprintf("Move work out of %s into the goroutines that wait for it, or run several of it, each on its own part of the data.", f.Subject)
	case diagnose.ShareOut:
		f.Summary = fmt.Sprintf("%d goroutines run %s, and their shares of the work take uneven times: CPUs are idle while the last ones finish.", seen.Limit, seen.Call)
		f.Advice = "Hand the work out in small pieces to whoever is free, from a shared counter or a channel, and start the largest pieces first."
	case diagnose.Overlap:
		f.Summary = fmt.Sprintf("On average %s with work in hand wait in %s, for something that uses none of this process's CPUs.", goroutines(seen.Waiters), where)
		f.Advice = "More CPUs will not help. Have more of these waits in progress at once, wait less often by batching, or make the other side faster."
	default:
		at := where
		if seen.Call != "" && len(f.Parties) > 0 && seen.Call != f.Parties[0].Function {
			at = seen.Call + ", from " + where
		}
		f.Summary = fmt.Sprintf("On average %s wait in %s for a place in a bounded pool.", goroutines(seen.Waiters), at)
		if who = "Those who are past that point"; seen.Limit > 0 {
			f.Summary += fmt.Sprintf(" It lets %d through at a time.", seen.Limit)
		}
		f.Advice = map[diagnose.Cure]string{
			diagnose.RaiseLimit:     "Raise the limit, if what lies behind it can take more, or hold each place for less time.",
			diagnose.RaiseHTTPLimit: "Raise the limit (Transport.MaxConnsPerHost), if the backend can take it.",
			diagnose.RaiseSQLLimit:  "Raise the limit (DB.SetMaxOpenConns), if the database can take it, or hold each connection for less time.",
		}[f.Cure]
	}
	if f.Cure == diagnose.Parallelise {
		return []string{fmt.Sprintf("Its time goes on %s, by way of %s.", parts(seen.Holders.Running), chain(seen.Through))}
	} else if seen.Holders == nil {
		return nil
	}
	return []string{holding(seen.Holders, seen.Through, who)}
}
