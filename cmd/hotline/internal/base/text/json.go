package text

import (
	"encoding/json"
	"io"
)

// JSON writes v as one indented JSON document. It does not escape <, > and &,
// so the result must not be put inside an HTML page.
func JSON(w io.Writer, v any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(v)
}
