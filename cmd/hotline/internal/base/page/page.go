// Package page is the frame of every HTML page that hotline writes: one file
// that works offline, in light and dark, with a common style and line charts.
//
// base.css names the colours (--ink, --muted, --card, --rule, --accent, --good,
// --warn, --bad, --read, --write, --series-0 to --series-5) and the common
// classes (card, badge, muted, num, scroll, columns, legend, notes).
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
)

var (
	//go:embed shell.html
	shellText string
	//go:embed base.css
	baseStyle string
	//go:embed theme.js
	themeScript string

	shell = template.Must(template.New("shell").Parse(shellText))
)

// A Page is what goes into the frame. Style and Script must be hotline's own
// text; whatever comes from a user belongs in Data, which Body escapes.
type Page struct {
	Command string // such as "scale"
	Title   string
	Body    *template.Template
	Data    any
	Style   string
	Script  string
}

// Write writes p as a complete document. Its content security policy lets it
// load nothing and run no script but its own.
func Write(w io.Writer, p Page) error {
	var body strings.Builder
	if err := p.Body.Execute(&body, p.Data); err != nil {
		return err
	}
	// A browser hashes a script after normalizing its line endings, and a
	// checkout on Windows may have changed them.
	script := strings.ReplaceAll(themeScript+p.Script, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	return shell.Execute(w, map[string]any{
		"Command": p.Command,
		"Title":   p.Title,
		"Policy":  "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'",
		"Style":   template.CSS(baseStyle + p.Style),
		"Body":    template.HTML(body.String()),
		"Script":  template.JS(script),
	})
}
