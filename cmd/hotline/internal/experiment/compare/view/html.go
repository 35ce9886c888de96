package view

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

var (
	//go:embed compare.html
	bodyText string

	body = template.Must(template.New("compare").Funcs(template.FuncMap{"tone": tone}).Parse(bodyText))
)

const style = `
.bar { width: 22%; min-width: 60px; }
.bar i { display: block; height: 10px; border-radius: 3px; background: var(--muted); width: calc(var(--share) * 100%); }
.bar.after i { background: var(--series-1); }
.card table { margin: 14px 0; }
`

func tone(v timing.Verdict) string {
	return map[timing.Verdict]string{timing.Faster: "good", timing.Slower: "bad", timing.Inconclusive: "warn"}[v]
}

// HTML writes the report as one page.
func HTML(w io.Writer, r *compare.Report) error {
	return page.Write(w, page.Page{Command: "compare", Title: "Comparison: " + string(r.Verdict), Body: body, Style: style, Data: outlineOf(r)})
}
