package view

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/pagetest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
	"github.com/hotline-go/hotline/internal/testutil/golden"
)

// recorded judges the windows of a real trial, in which pricing took a fifth
// more of a request's CPU time.
func recorded(t *testing.T) *gate.Report {
	t.Helper()
	var sides [2]*window.Side
	for i, name := range []string{"base", "canary"} {
		var err error
		if sides[i], err = window.ReadFiles(t.Context(), []string{"testdata/" + name + ".windows"}); err != nil {
			t.Fatal(err)
		}
	}
	r, err := gate.Compare(sides[0], sides[1], config.Default())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func plainText(w io.Writer, r *gate.Report) error { return Text(w, r, false) }

func render(t *testing.T, write func(io.Writer, *gate.Report) error, r *gate.Report) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := write(&b, r); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestGolden(t *testing.T) {
	p := 0.001
	// JSON has every digit, so its figures are not computed.
	fields := &gate.Report{
		Schema: 1, Verdict: gate.Fail, Cause: "cpu", Reason: "why", WindowsNeeded: 12, Notes: []string{"note"},
		Base: gate.Summary{Name: "a", Windows: 10, Requests: 100}, Canary: gate.Summary{Name: "b", Windows: 10},
		Checks: []*gate.Check{{
			Name: "cpu", Verdict: gate.Fail, Reason: "why", Source: "metric", Unit: gate.Seconds, Per: "request", WindowsNeeded: 12,
			Figures:   &gate.Figures{Base: 1, Canary: 2, Limit: 1.1, P: &p},
			Functions: []*gate.Function{{Name: "cart.Add", ImportPath: "shop/cart", Canary: 1, P: p, Significant: true, Callers: []string{"main.serve"}, Callee: "json.Marshal"}},
		}},
	}
	for name, got := range map[string][]byte{
		"report.txt":  render(t, plainText, recorded(t)),
		"report.md":   render(t, Markdown, recorded(t)),
		"report.json": render(t, func(w io.Writer, r *gate.Report) error { return text.JSON(w, r) }, fields),
	} {
		golden.Check(t, name, got)
	}
}

const odd = "main.</script><b>[a](b)|*c*\x1b[2J\n# @team"

func oddReport() *gate.Report {
	return &gate.Report{Verdict: gate.Fail, Reason: odd, Base: gate.Summary{Name: odd}, Notes: []string{odd}, Checks: []*gate.Check{{
		Name: odd, Verdict: gate.Fail, Unit: gate.Share, Functions: []*gate.Function{{Name: odd}},
		Stacks: map[window.Stack][2]float64{odd: {0, 1}},
	}}}
}

func TestNamesStayText(t *testing.T) {
	if got := string(render(t, plainText, oddReport())); strings.Contains(got, "\x1b") || strings.Contains(got, "\n#") {
		t.Errorf("the text is %q", got)
	}
	got := string(render(t, Markdown, oddReport()))
	if want := `main.\</script>\<b>\[a\](b)\|\*c\*`; strings.Count(got, want) != strings.Count(got, "main.") || strings.Contains(got, "@team") {
		t.Errorf("the Markdown is\n%s", got)
	}
}

func TestPage(t *testing.T) {
	b := pagetest.Start(t)
	b.Open(render(t, HTML, recorded(t)))
	if got := b.Texts("#verdict, .diff h2"); got != "fail|cpu|locks|allocations" {
		t.Errorf("the headings are %s", got)
	}
	const cpu = ".diff:first-of-type > .flame "
	if got := b.Texts(cpu + ".box.solid"); !strings.HasPrefix(got, "testservice.(*service).price (+") || strings.Contains(got, "|") {
		t.Errorf("the solid boxes are %q", got)
	}
	// The helper under the blamed function rose, and the same helper elsewhere did not.
	if got := b.Texts(cpu + ".box"); !strings.Contains(got, "|testservice.Work (+") || !strings.Contains(got, "|testservice.Work|") {
		t.Errorf("the boxes are %s", got)
	}
	if b.Overflows(400) {
		t.Error("the page is too wide for a phone")
	}
	b.Screenshot("gate")
	b.Click(cpu + ".box.solid")
	if got := b.Texts(cpu + ".box"); strings.Contains(got, "checkToken") {
		t.Errorf("after zooming in, the boxes are %s", got)
	}
	b.Click(".diff summary")
	if got := b.Texts(".diff:first-of-type details .box.solid"); !strings.Contains(got, "price") {
		t.Errorf("the baseline's solid boxes are %q", got)
	}

	b.Open(render(t, HTML, oddReport()))
	if got := b.Texts("main b"); got != "" || !strings.Contains(b.Texts("h1"), "</script><b>") {
		t.Errorf("a name became markup: %q", got)
	}
}
