package report

import (
	"encoding/json"
	"io"
)

// JSON writes a report, or a value that embeds one, as one JSON document.
func JSON(w io.Writer, report any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(report)
}
