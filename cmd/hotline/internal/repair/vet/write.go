package vet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/sarif"
)

// WriteText writes a line for each diagnostic, with files named relative to dir.
// If explain is set, it adds a line that says why a fix was withheld.
func WriteText(w io.Writer, dir string, all []Diagnostic, explain bool) error {
	for _, d := range all {
		if rel, err := filepath.Rel(dir, d.File); err == nil && filepath.IsLocal(rel) {
			d.File = rel
		}
		text := fmt.Sprintf("%s:%d:%d: %s (%s)", d.File, d.Line, d.Column, d.Message, d.Check)
		if explain && d.NoFix != "" {
			text += "\n\tNot fixed: " + d.NoFix
		}
		if _, err := fmt.Fprintln(w, terminal.Printable(text)); err != nil {
			return err
		}
	}
	return nil
}

// WriteJSON writes the diagnostics as one document.
func WriteJSON(w io.Writer, all []Diagnostic) error {
	return text.JSON(w, struct {
		Schema      int          `json:"schema"`
		Diagnostics []Diagnostic `json:"diagnostics"`
	}{1, all})
}

var rules = []sarif.Rule{
	{ID: "padding", Summary: "Padding that does not do what it says",
		Help: "The pad is meant to keep data on separate cache lines, but the layout leaves them on one. Resize it; 'hotline layout' shows the offsets."},
	{ID: "header", Summary: "Padded elements shifted by the malloc header",
		Help: "A heap object with pointers, between 512 bytes and 32 KiB, begins 8 bytes into a line. End each element with a pad, or allocate the elements singly."},
	{ID: "align", Summary: "//go:align has no effect",
		Help: "Go has no such directive. Pad the type to a multiple of the line size instead."},
	{ID: "perworker", Summary: "Per-worker elements share cache lines",
		Help: "Goroutines keep writing neighbouring elements, so each write takes the line from the others. Work in a local variable, or pad the elements."},
	{ID: "isolate", Summary: "Broken //hotline:isolate directive",
		Help: "An edit has put data back on a cache line that the directive says it must stay off. Restore the padding, or change the directive."},
	{ID: "embedding", Summary: "An inherited codec drops fields",
		Help: "The struct embeds a type whose codec hotline gen wrote, so encoding it keeps only that type. Name the field, or run go generate in that type's package."},
}

// WriteSARIF writes the diagnostics with files named relative to the repository
// around dir, as code-scanning services expect.
func WriteSARIF(w io.Writer, dir string, all []Diagnostic) error {
	var results []sarif.Result
	for _, d := range all {
		r := sarif.Result{Rule: d.Check, Message: d.Message, At: sarif.Location{File: d.File, Line: d.Line, Column: d.runeColumn()}}
		if d.Check == "isolate" {
			r.Level = "error"
		}
		for _, f := range d.Fixes {
			fix := sarif.Fix{Title: f.Message}
			for _, e := range f.Edits {
				fix.Edits = append(fix.Edits, sarif.Edit{File: e.File, Start: e.Start, End: e.End, Text: e.New})
			}
			r.Fixes = append(r.Fixes, fix)
		}
		results = append(results, r)
	}
	return sarif.Write(w, sarif.Root(dir), rules, results)
}

// runeColumn returns d's column in code points, or 0 if it is unknown.
func (d Diagnostic) runeColumn() int {
	src, _ := os.ReadFile(d.File)
	lines := bytes.Split(src, []byte("\n"))
	if d.Line < 1 || d.Line > len(lines) || d.Column < 1 || d.Column-1 > len(lines[d.Line-1]) {
		return 0
	}
	return utf8.RuneCount(lines[d.Line-1][:d.Column-1]) + 1
}
