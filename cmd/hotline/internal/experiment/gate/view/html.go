package view

import (
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/flame"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
)

var (
	//go:embed gate.html
	bodyText string

	body = template.Must(template.New("gate").Funcs(template.FuncMap{"tone": tone}).Parse(bodyText + flame.Template))
)

func tone(v gate.Verdict) string {
	return map[gate.Verdict]string{gate.Pass: "good", gate.Fail: "bad", gate.Inconclusive: "warn"}[v]
}

// HTML writes the report as one page, with differential flame graphs.
func HTML(w io.Writer, r *gate.Report) error {
	var diffs []diff
	for _, c := range r.Checks {
		if d := newDiff(c); d.Canary != nil || d.Base != nil {
			at := len(diffs)
			if c.Name == r.Cause {
				at = 0
			}
			diffs = slices.Insert(diffs, at, d)
		}
	}
	return page.Write(w, page.Page{
		Command: "gate", Title: "Canary: " + string(r.Verdict), Body: body, Style: flame.Style, Script: flame.Script,
		Data: map[string]any{"Summary": outline(r), "Diffs": diffs},
	})
}
