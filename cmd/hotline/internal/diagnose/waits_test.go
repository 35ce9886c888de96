
import (
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// The worker only ever calls func values from one line, as a launcher of goroutines does.
func TestAPoolBehindAWorkerOfManyJobs(t *testing.T) {
	const query, render = "main.query:10 main.plan.func1 main.runJobs goexit", "main.render main.plan.func2 main.runJobs goexit"
	s := reporttest.Benchmark(8)
	s.Useful(render, 2)
	s.Locks = []evidence.Lock{{
		Path: reporttest.Field("DB", "slots", "chan struct {}"), Channel: true, Paired: true, Capacity: 4,
		Blocked: []evidence.Sample{s.Goroutines(120, evidence.ReasonSend, evidence.AwaitsRoom, reporttest.InSend+query).Sample},
		Asleep:  []evidence.Wait{s.Goroutines(4, evidence.ReasonNetwork, evidence.AwaitsReply, reporttest.InRead+query)},
	}}
	if r := diagnosed(t, s.Recording()); first(r.Findings) != "pool main.DB.slots" {
		t.Error(outline(r))
	}
}
