package probe

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
)

var (
	//go:embed probe.html
	bodyText string
	//go:embed probe.css
	style string

	body = template.Must(template.New("probe").Parse(bodyText))
)

// WriteHTML writes r as a page that works offline.
func WriteHTML(w io.Writer, r *Report) error {
	shadeStyle := join(shades, func(i int, s shade) string {
		ink := "#1d2027"
		if s.dark {
			ink = "#fff"
		}
		return fmt.Sprintf(".h%d { background: %s; color: %s; }\n", i, s.rgb, ink)
	})
	title := cmp.Or(r.Model, "This machine")
	return page.Write(w, page.Page{
		Command: "probe", Title: title, Body: body, Style: style + shadeStyle,
		Data: map[string]any{"Title": title, "Report": r, "Sections": sections(r), "Shades": shades},
	})
}

// Wide reports whether the section needs the page's whole width.
func (s section) Wide() bool {
	return len(s.Maps) > 1 || len(s.Maps) == 1 && len(s.Maps[0].Columns) > 8 || s.Table != nil && len(s.Table.Header) > 6
}
