// Package terminal adds colour and progress to output that a person is watching.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"
)

// Is reports whether w is a terminal that understands escape sequences.
func Is(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(f)
}

// Colors styles text. The zero value leaves it plain.
type Colors bool

// ColorsFor returns the styles for w: none unless it is a terminal and NO_COLOR
// is unset.
func ColorsFor(w io.Writer) Colors { return Colors(Is(w) && os.Getenv("NO_COLOR") == "") }

// Bold marks what matters most.
func (c Colors) Bold(s string) string { return c.style("1", s) }

// Dim marks what matters least.
func (c Colors) Dim(s string) string { return c.style("2", s) }

// Red marks a fault.
func (c Colors) Red(s string) string { return c.style("1;31", s) }

// Green marks good news.
func (c Colors) Green(s string) string { return c.style("1;32", s) }

// Yellow marks doubt.
func (c Colors) Yellow(s string) string { return c.style("1;33", s) }

func (c Colors) style(code, s string) string {
	if !c {
		return s
	}
	return "\x1b[" + code + "m" + s + "\x1b[0m"
}

// Printable replaces control characters other than newline and tab, so that a
// name from a binary or a recording cannot drive the terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// A Progress keeps one line of status on a terminal. A nil *Progress, which is
// what anything else gets, shows nothing.
type Progress struct {
	mu    sync.Mutex
	file  *os.File
	shown bool
}

// NewProgress returns a Progress for w, or nil if w is not a terminal.
func NewProgress(w io.Writer) *Progress {
	if f, ok := w.(*os.File); ok && Is(f) {
		return &Progress{file: f}
	}
	return nil
}

// Set replaces the status.
func (p *Progress) Set(format string, args ...any) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	status := []rune(Printable(fmt.Sprintf(format, args...)))
	// A line that wraps could not be erased.
	if width, _, err := term.GetSize(int(p.file.Fd())); err == nil && width > 0 && len(status) >= width {
		status = status[:width-1]
	}
	fmt.Fprint(p.file, "\r\x1b[K", string(status))
	p.shown = true
}

// Clear erases the status, to make way for other output.
func (p *Progress) Clear() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.file, "\r\x1b[K")
		p.shown = false
	}
}
