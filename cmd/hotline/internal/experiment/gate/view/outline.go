package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
)

// A summary is a report in words, the same in every format. Each string is one
// line of printable text.
type summary struct {
	Verdict              gate.Verdict
	Reason, Base, Canary string
	Rows                 []row
	Sections             []section
}

type row struct {
	Name, Base, Canary, Limit string
	Verdict                   gate.Verdict
}

type section struct {
	Title string
	Lines []string
}

func line(text string) string { return strings.Join(strings.Fields(terminal.Printable(text)), " ") }

func outline(r *gate.Report) *summary {
	o := &summary{Verdict: r.Verdict, Reason: line(r.Reason), Base: describe(r.Base), Canary: describe(r.Canary)}
	var blamed, others []string
	var skipped [][2]string // names and their reason
	for _, c := range r.Checks {
		if c.Verdict == gate.Skipped {
			if i := slices.IndexFunc(skipped, func(s [2]string) bool { return s[1] == c.Reason }); i >= 0 {
				skipped[i][0] += ", " + c.Name
			} else {
				skipped = append(skipped, [2]string{c.Name, c.Reason})
			}
			continue
		}
		o.Rows = append(o.Rows, rowOf(c))
		for _, f := range c.Functions {
			blamed = append(blamed, blame(c, f))
		}
		// With too few windows every check says much the same.
		repeats := c.WindowsNeeded > 0 && r.WindowsNeeded > 0 && c.Reason[:min(len(c.Reason), 30)] == r.Reason[:min(len(r.Reason), 30)]
		if c.Reason != "" && c.Name != r.Cause && !repeats && !slices.Contains(others, c.Reason) {
			others = append(others, c.Reason)
		}
	}
	var unchecked []string
	for _, s := range skipped {
		unchecked = append(unchecked, s[0]+": "+s[1])
	}
	title := "To blame"
	if r.Verdict != gate.Fail {
		title = "Largest rise"
	}
	for _, s := range []section{{title, blamed}, {"Also", others}, {"Not checked", unchecked}, {"Notes", slices.Clone(r.Notes)}} {
		for i, text := range s.Lines {
			s.Lines[i] = line(text)
		}
		if len(s.Lines) > 0 {
			o.Sections = append(o.Sections, s)
		}
	}
	return o
}

func describe(s gate.Summary) string {
	text := line(s.Name)
	switch {
	case s.Windows == 1:
		text += ", 1 window"
	case s.Windows > 1:
		text += fmt.Sprintf(", %d windows", s.Windows)
	}
	if s.Requests > 0 {
		text += fmt.Sprintf(", %.0f requests", s.Requests)
	}
	return text
}

func rowOf(c *gate.Check) row {
	r := row{Name: line(c.Name + c.Each()), Base: "-", Canary: "-", Limit: "-", Verdict: c.Verdict}
	if c.Figures != nil {
		r.Base, r.Canary, r.Limit = c.Unit.Format(c.Base), c.Unit.Format(c.Canary), c.Unit.Format(c.Limit)
	} else if c.Unit == gate.Share {
		r.Name += ", by share"
	}
	return r
}

func blame(c *gate.Check, f *gate.Function) string {
	text := fmt.Sprintf("%s: %s, %s", c.Name, f.Name, c.Change(f.Base, f.Canary))
	switch {
	case f.Significant:
		text += fmt.Sprintf(" (p %.1g)", max(f.P, 1e-9))
	case f.P < 1:
		text += fmt.Sprintf(" (p %.1g: likely, not proved)", f.P)
	}
	if f.Callee != "" {
		text += "; mostly in " + f.Callee
	}
	if len(f.Callers) > 0 {
		text += "; called by " + strings.Join(f.Callers, " < ")
	}
	return text
}
