package control

import (
	"strings"
	"testing"
)

func TestPage(t *testing.T) {
	var p Metrics
	p.Add("procs", "Ps.", 2, "pid", "1", "name", "a\"} 9\nforged\\\xff")
	p.Add("trials_total", "Trials.", 1e6)
	p.Add("load", "Missing.", -1)
	p.Add("procs", "Ps.", 0.5, "pid", "2")
	const want = `# HELP procs Ps.
# TYPE procs gauge
procs{pid="1",name="a\"} 9\nforged\\` + "\uFFFD" + `"} 2
procs{pid="2"} 0.5
# HELP trials_total Trials.
# TYPE trials_total counter
trials_total 1e+06
`
	var got strings.Builder
	if err := p.Write(&got); err != nil || got.String() != want {
		t.Errorf("got\n%swant\n%s%v", &got, want, err)
	}
}
