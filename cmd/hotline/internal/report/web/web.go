// Package web writes a report as one self-contained HTML page.
package web

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/flame"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/blame"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

var (
	//go:embed *.html
	templates embed.FS
	//go:embed report.css
	style string
	//go:embed tabs.js
	tabsScript string

	body = template.Must(template.Must(template.New("report.html").Funcs(template.FuncMap{
		"percent": percent, "width": width, "cause": words.Cause, "tone": tone, "join": strings.Join,
	}).Parse(flame.Template)).ParseFS(templates, "*.html"))
)

// A reportView is what report.html shows.
type reportView struct {
	*diagnose.Report
	Headline string
	First    *findingView // the costliest of all, if any
	Facts    []string
	Runs     []*runView
}

type runView struct {
	diagnose.Run
	ID, Name string
	Speedup  string
	Curve    *page.Chart
	Ledger   *ledgerView
	Account  *account
	Drawing  *waitDrawing
	Clues    []report.Remark
	Findings []*findingView
	Graphs   []graphView
}

type findingView struct {
	*diagnose.Finding
	ID          string
	Number      int // among the report's findings and then its opportunities
	Opportunity bool
	Color       string
	Figures     []figure
	Drawing     *lineDrawing
	Rows        []*partyRow
	Sources     []excerpt
	Bars        []bar

	Cure, Command string // the advice, and the command that it ends in, if any
}

// A partyRow is the parties that differ only in their offsets.
type partyRow struct {
	diagnose.Party
	Offsets []int
}

// A figure is a number with its meaning.
type figure struct{ Value, Meaning string }

// Write writes the page.
func Write(w io.Writer, r *diagnose.Report) error {
	v := &reportView{Report: r, Facts: facts(r.Recording)}
	for i := range r.Runs {
		run := newRunView(r, i)
		v.Runs = append(v.Runs, run)
		if len(run.Findings) > 0 && run.Findings[0].Number == 1 && !run.Findings[0].Opportunity {
			v.First = run.Findings[0]
		}
	}
	title := ""
	switch {
	case v.First != nil:
		v.Headline = capitalize(words.Cause(v.First.Cause)) + ":"
		title = " " + v.First.Subject
	case r.Verdict == diagnose.Healthy:
		v.Headline = "Nothing that was checked holds it back"
	default:
		v.Headline = "hotline could not tell"
	}
	return page.Write(w, page.Page{
		Command: "report", Title: v.Headline + title, Body: body, Data: v,
		Style: style + flame.Style, Script: tabsScript + flame.Script,
	})
}

func newRunView(r *diagnose.Report, i int) *runView {
	run, result := blame.Of(r, i), r.Runs[i]
	v := &runView{Run: result, ID: fmt.Sprintf("run-%d", i+1), Name: cmp.Or(result.Benchmark, result.Program, result.Package, "The program")}
	if r.IsMerged() {
		v.Name += " (" + words.Instance(result.Instance) + ")"
	}
	cpu := run.CPU()
	all := report.Items(r, -1)
	for j, f := range run.Findings {
		number := 1 + slices.IndexFunc(all, func(item report.Item) bool { return item.Finding == f })
		cure, command := report.SplitAdvice(f)
		v.Findings = append(v.Findings, &findingView{
			Cure: cure, Command: command, Opportunity: run.IsOpportunity(f),
			Finding: f, ID: fmt.Sprintf("finding-%d", number), Number: number, Color: findingColor(j), Figures: figures(f),
			Drawing: drawLine(run.Run, f), Rows: partyRows(f.Parties), Sources: excerpts(r.Recording, run.Run, f), Bars: histogram(f.Waits),
		})
	}
	if s := result.Scaling; s != nil {
		v.Speedup, v.Curve = fmt.Sprintf("%.1fx of an ideal %.1fx", s.Speedup, s.Ideal), curve(s)
	}
	v.Ledger, v.Account = newLedger(&result, v.Findings), transfers(run.Run, v.Findings)
	v.Drawing, v.Clues = drawWaits(result.Waits, v.Findings), report.Clues(&result)
	v.Graphs = graphs(run, cpu, r.Engine, graphBytes/len(r.Runs))
	return v
}

// findingColor returns the colour of a run's i'th finding. Blue and green are
// left to the user's code and to useful work.
func findingColor(i int) string { return page.SeriesColor([]int{0, 3, 4, 5}[i%4]) }

func partyRows(parties []diagnose.Party) []*partyRow {
	var rows []*partyRow
	for _, p := range parties {
		i := slices.IndexFunc(rows, func(r *partyRow) bool {
			return r.Name == p.Name && r.Access == p.Access && r.Function == p.Function && r.Position == p.Position &&
				reflect.DeepEqual(r.Caller, p.Caller) && (r.Bytes != nil && r.Bytes.NilCheck) == (p.Bytes != nil && p.Bytes.NilCheck)
		})
		if i < 0 {
			i, rows = len(rows), append(rows, &partyRow{Party: p})
		} else {
			rows[i].Share += p.Share
		}
		if p.Bytes != nil {
			rows[i].Offsets = slices.Compact(slices.Sorted(slices.Values(append(rows[i].Offsets, p.Bytes.Offset))))
		}
	}
	return rows
}

func figures(f *diagnose.Finding) []figure {
	var all []figure
	add := func(x float64, value, meaning string) {
		if x > 0 {
			all = append(all, figure{value, meaning})
		}
	}
	add(f.TransfersPerOp, fmt.Sprintf("%.3g", f.TransfersPerOp), "line transfers an operation (modelled)")
	add(f.Share-0.001, percent(f.Share), "of CPU time")
	add(f.Idle-0.05, fmt.Sprintf("%.1f", f.Idle), "CPUs kept idle")
	add(f.Gain-1.05, fmt.Sprintf("%.1fx", f.Gain), "if cured (estimate)")
	return all
}

// facts says how and where the recording was made.
func facts(rec *evidence.Recording) []string {
	facts := []string{"", "", rec.Machine.CPU, strings.Trim(rec.Machine.OS+"/"+rec.Machine.Arch, "/")}
	if len(rec.Runs) > 0 {
		run := rec.Runs[0]
		switch {
		case rec.Engine == evidence.EngineModel:
			facts[0] = fmt.Sprintf("a model of %d cores, not a measurement", run.CPUs)
		case run.Method != "":
			facts[0] = fmt.Sprintf("sampled by %s on %s", run.Method, cpus(run.CPUs))
		}
		facts[1] = run.GoVersion
	}
	if !rec.Time.IsZero() {
		facts = append(facts, rec.Time.UTC().Format("2006-01-02 15:04 UTC"))
	}
	return slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
}

// tone returns the class of a verdict's badge.
func tone(v diagnose.Verdict) string {
	return map[diagnose.Verdict]string{diagnose.Healthy: "good", diagnose.Inconclusive: "warn", diagnose.Limited: "bad"}[v]
}

func capitalize(word string) string {
	n := min(1, len(word))
	return strings.ToUpper(word[:n]) + word[n:]
}

func percent(share float64) string {
	if share > 0 && share < 0.0095 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// width writes a share as a length in a style.
func width(share float64) string { return fmt.Sprintf("%.1f%%", 100*max(0, share)) }

func cpus(n int) string {
	if n == 1 {
		return "1 CPU"
	}
	return fmt.Sprintf("%d CPUs", n)
}
