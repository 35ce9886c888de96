package web

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/pagetest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

func render(t testing.TB, report *diagnose.Report) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := Write(&b, report); err != nil {
		t.Fatal(err)
	}
	if bad := regexp.MustCompile(`ZgotmplZ|NaN|[+-]Inf`).Find(b.Bytes()); bad != nil {
		t.Errorf("the page holds %s", bad)
	}
	return b.Bytes()
}

func expect(t *testing.T, b *pagetest.Browser, texts map[string]string) {
	t.Helper()
	for selector, want := range texts {
		if got := b.Texts(selector); got != want {
			t.Errorf("%s:\n got %s\nwant %s", selector, got, want)
		}
	}
}

func TestInBrowser(t *testing.T) {
	b := pagetest.Start(t)
	for _, check := range []func(*testing.T, *pagetest.Browser){checkFindings, checkFlameGraph, checkWaits, checkTextStaysText, checkOtherVerdicts} {
		check(t, b)
	}
}

func checkFindings(t *testing.T, b *pagetest.Browser) {
	b.Open(render(t, reporttest.Limited()))
	b.Screenshot("report")
	expect(t, b, map[string]string{
		".verdict":                        "False sharing: pricing.Exchange.settled limited",
		".ledger tr:has(a)":               "0.75 0.72 to 0.78 false-sharing pricing.Exchange.settled|0.65 0.55 to 0.75 lock pricing.Exchange.mu",
		".chart circle title":             "1 CPU: 300 ns/op|4 CPUs: 150 ns/op",
		".uses.write > div":               "settled Exchange.Settle",
		".uses.read > div":                "rate Exchange.Convert",
		".holders span":                   "pricing.Exchange, 48 B",
		"#finding-1 .marked":              "50% 3 return amount * e.rate read pricing.Exchange.rate|12% 7 e.settled.Add(1) write pricing.Exchange.settled",
		".ruled-out, .blind-spots":        "GC scheduler|Time in the kernel is not sampled.",
		"#finding-2 .marked td.text code": "e.mu.Lock()",
	})
	cells := b.Eval(`[...document.querySelectorAll(".cells i")].map(c => c.className[0] ?? ".").join("")`)
	if want := "rrrrrrrr................wwwwwwww" + strings.Repeat(".", 32); cells != want {
		t.Errorf("the line is\n%s, want\n%s", cells, want)
	}
	if got := b.Eval(`[".uses.write i", ".cells .write"].map(s => Math.round(document.querySelector(s).getBoundingClientRect().left)).reduce((a, b) => a - b)`); got != "0" {
		t.Errorf("the writer's bracket is %s px from its bytes", got)
	}
	if b.Overflows(400) {
		t.Error("the page is too wide for a phone")
	}
}

func checkFlameGraph(t *testing.T, b *pagetest.Browser) {
	const panel = "[role=tabpanel]:not([hidden]) "
	place := func(text string) string {
		return b.Eval(`[...document.querySelectorAll("` + panel + `.box")].filter(e => e.textContent.endsWith("` + text + `")).map(e => e.style.left + " " + e.style.width)`)
	}
	b.Open(render(t, reporttest.Limited()))
	if got := place("Settle"); got != "75% 25%" {
		t.Errorf("Settle is at %q", got)
	}
	b.Click(panel + `[data-box="3"]`) // Convert
	if convert, blamed, settle := place("Convert"), place(".settled"), place("Settle"); convert != "0% 100%" || blamed != "0% 50%" || settle != "" {
		t.Errorf("zoomed in, Convert is at %q, its false sharing at %q and Settle at %q", convert, blamed, settle)
	}
	b.Run(chromedp.KeyEvent(kb.Escape))

	// As a pattern this is invalid. The benchmark's frame above must not count twice.
	b.Run(chromedp.SendKeys(chromedp.CSS(panel+"input"), "(*exchange"))
	expect(t, b, map[string]string{panel + "output": "75%, 3 s. Enter zooms in.", panel + ".match": "pricing.(*Exchange).Convert|pricing.(*Exchange).Settle"})
	b.Run(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Enter))
	if got := place("Settle"); got != "0% 100%" {
		t.Errorf("after Enter twice, Settle is at %q", got)
	}

	b.Click("[role=tab]:nth-child(2)")
	b.Run(chromedp.SendKeys(chromedp.CSS(panel+"input"), "lock$|^lock"))
	expect(t, b, map[string]string{panel + "output": "100%, 3 s. Enter zooms in.", panel + ".solid": "lock: pricing.Exchange.mu"})
}

func checkTextStaysText(t *testing.T, b *pagetest.Browser) {
	const markup = `"'><u id=injected>{{x}}&amp;<!--<script>`
	report := reporttest.Limited()
	run, f := report.Recording.Runs[0], &report.Findings[0]
	run.Frames[0].Function, run.Lines[0].Parties[0].Path[0].Name = "main."+markup, markup
	f.Subject, f.Advice, f.Snippet, f.Parties[0].Name, report.Runs[0].Benchmark = "</script>"+markup, markup, markup, markup, markup
	for _, lines := range report.Recording.Sources {
		lines[7] = markup
	}
	b.Open(render(t, report))
	expect(t, b, map[string]string{
		"#injected": "", "h1 code": "</script>" + markup, "#finding-1 pre": markup, ".uses.read b": markup,
		"#finding-1 .marked code": "return amount * e.rate|" + markup, `[data-box="3"]`: "main." + markup + "|pricing.(*Exchange).Settle",
	})
}

func checkOtherVerdicts(t *testing.T, b *pagetest.Browser) {
	rec := &evidence.Recording{Engine: evidence.EngineSample, Runs: []*evidence.Run{
		{Benchmark: "BenchmarkA", CPUs: 1}, {Benchmark: "BenchmarkB", CPUs: 2, Failure: "it crashed"},
	}}
	b.Open(render(t, report.Of(rec)))
	b.Screenshot("inconclusive")
	expect(t, b, map[string]string{"h1": "hotline could not tell", "nav .badge": "inconclusive|inconclusive", "#run-2 .reason": "it crashed"})
}

func checkWaits(t *testing.T, b *pagetest.Browser) {
	const markup = "<u id=injected>"
	s := reporttest.Service(8)
	s.Useful("mallocgc newobject main.build1"+reporttest.Worker, 2)
	s.Lose(diagnose.Pool, 1, 4)
	s.Goroutines(100, evidence.ReasonReceive, evidence.AwaitsItem, reporttest.InReceive+"main.spare")
	s.Frames[len(s.Frames)-1].Function += markup
	b.Open(render(t, report.Of(s.Work())))
	b.Screenshot("waits")
	b.Click("[role=tab]:nth-child(2)")
	expect(t, b, map[string]string{
		"#injected":   "",
		".finding h2": "1 pool main.Client1.slots|2 GC main.build1 opportunity",
		".waits .name": "main.worker|pool: main.Client1.slots|main.worker|I/O: main.(*Client1).call|outside the process|" +
			"main.spare" + markup + "|work, in main.spare" + markup,
		".waits .count": "80|4|100", ".waits .idle .count": "100", `.waits [href="#finding-1"] .name`: "pool: main.Client1.slots",
		"[role=tab]": "CPU|Off CPU|Idle waiters|Lock wait", "[role=tabpanel]:not([hidden]) .solid": "pool: main.Client1.slots|I/O",
	})
	if b.Overflows(400) {
		t.Error("the page is too wide for a phone")
	}

	s = reporttest.Service(8)
	s.Lose(diagnose.Unexplained, 1, 4)
	s.Goroutines(5, evidence.ReasonCond, "", "gopark sync.(*Cond).Wait main.await")
	b.Open(render(t, report.Of(s.Work())))
	expect(t, b, map[string]string{".clues p": "Goroutines that wait most: 5 in main.await at app/app.go:1 (sync.Cond.Wait)."})
}

func TestElementsAreDrawnApart(t *testing.T) {
	report := reporttest.Limited()
	report.Findings[0].Kind = diagnose.Elements
	parties := report.Findings[0].Line.Parties
	for i, start := range []int64{-16, 24} {
		parties[i].Path = append(evidence.Path{{Kind: evidence.Element, Placed: true, Start: start, Size: 40}}, parties[i].Path...)
	}
	want := []holder{{1, 24, "element, 40 B", true, false}, {25, 40, "element, 40 B", false, false}}
	if got := newRunView(report, 0).Findings[0].Drawing.Holders; len(got) != 2 || got[0] != want[0] || got[1] != want[1] {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnArrayIsOneUse(t *testing.T) {
	report := reporttest.Limited()
	line := report.Findings[0].Line
	for offset := 47; offset >= 32; offset-- {
		p := line.Parties[1]
		p.Offset, p.Size = offset, 1
		line.Parties = append(line.Parties, p)
	}
	if got := newRunView(report, 0).Findings[0].Drawing.Writers; len(got) != 1 || got[0].Offset != 24 || got[0].Size != 24 {
		t.Errorf("got %d uses, the first %+v; want one of bytes 24 to 47", len(got), got[0])
	}
}

func TestPartiesAtSeveralOffsetsShareARow(t *testing.T) {
	write := reporttest.Limited().Findings[0].Parties[0]
	write.Share = 0.25
	again, elsewhere := write, write
	again.Bytes, elsewhere.Position = &diagnose.Bytes{Offset: 8}, "other.go:1"
	if rows := partyRows([]diagnose.Party{write, elsewhere, again}); len(rows) != 2 || rows[0].Share != 0.5 || !slices.Equal(rows[0].Offsets, []int{8, 24}) {
		t.Errorf("got %d rows, the first %+v", len(rows), rows[0])
	}
}

func TestLargeProfileIsBounded(t *testing.T) {
	if size := len(render(t, reporttest.Large(100_000))); size > 4e6 {
		t.Errorf("the page has %d bytes", size)
	}
}

func FuzzHighlight(f *testing.F) {
	f.Add("\tif x := `a\r`; x != \"b\" { // 1.5\r")
	f.Add("\ufeff/* open '")
	f.Fuzz(func(t *testing.T, line string) {
		var joined string
		for _, s := range highlight(line) {
			joined += s.Text
		}
		if joined != line {
			t.Errorf("%q became %q", line, joined)
		}
	})
}

// BenchmarkLargePage's time is that of writing the page. It also reports the
// page's size, and the browser's time from navigation until the flame graph has
// been painted, and for a search.
func BenchmarkLargePage(b *testing.B) {
	browser, report := pagetest.Start(b), reporttest.Large(100_000)
	var html []byte
	for b.Loop() {
		var out bytes.Buffer
		if err := Write(&out, report); err != nil {
			b.Fatal(err)
		}
		html = out.Bytes()
	}
	browser.Open(html)
	browser.Screenshot("large")
	const painted = `new Promise(done => requestAnimationFrame(() => setTimeout(() => done(document.querySelector(".box") && performance.now() - since))))`
	milliseconds := func(script string) float64 {
		ms, err := strconv.ParseFloat(browser.Eval(script), 64)
		if err != nil {
			b.Fatal(err)
		}
		return ms
	}
	b.ReportMetric(milliseconds(`(since => `+painted+`)(0)`), "ms-to-usable")
	b.ReportMetric(milliseconds(`((since, input) => { input.value = "process12"; input.dispatchEvent(new Event("input")); return `+painted+` })(performance.now(), document.querySelector("input"))`), "ms-to-search")
	b.ReportMetric(float64(len(html))/1e6, "MB")
}
