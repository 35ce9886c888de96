package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

// ledger writes where the CPUs went. Rows too small for a mark are summed in one.
func (t *textWriter) ledger(l *diagnose.Ledger) {
	const barWidth, subjectWidth = 24, 52
	if l == nil {
		return
	}
	digits := 1
	if l.CPUs < 10 {
		digits = 2
	}
	header := fmt.Sprintf("%6s  %-13s  %s", "CPUs", "account", "mostly")
	if l.Modelled {
		header += " (modelled)"
	}
	t.WriteString("\n" + t.colors.Dim(header) + "\n")
	row := func(cpus float64, account, subject string) {
		if runes := []rune(terminal.Printable(subject)); len(runes) > subjectWidth {
			subject = "..." + string(runes[len(runes)-subjectWidth+3:])
		}
		bar := strings.Repeat("#", int(math.Round(barWidth*cpus/l.CPUs)))
		t.WriteString(strings.TrimRight(fmt.Sprintf("%6.*f  %-13s  %-*s %s", digits, cpus, account, subjectWidth, terminal.Printable(subject), bar), " ") + "\n")
	}
	var small []string
	var rest float64
	least := l.CPUs / 2 / barWidth
	if l.Modelled { // The model's machine is often far larger than what a benchmark can use.
		least = (l.CPUs - l.Of(diagnose.NoDemand)) / 2 / barWidth
	}
	for _, r := range l.Rows {
		if r.CPUs < least {
			small, rest = append(small, string(r.Account)), rest+r.CPUs
		} else {
			row(r.CPUs, string(r.Account), RowSubject(r))
		}
	}
	if len(small) == 1 {
		row(rest, small[0], "")
	} else if len(small) > 1 {
		row(rest, "the rest", text.List(small, 4))
	}
}

// RowSubject says where most of a row's CPUs are.
func RowSubject(r diagnose.Row) string {
	subject := r.Subject
	if r.Call != "" {
		subject = r.Call + ", from " + subject
	}
	switch {
	case r.Sites > 1 && subject == "":
		return text.Plural(r.Sites, "small site")
	case r.Sites > 1:
		return fmt.Sprintf("%s, and %d more", subject, r.Sites-1)
	}
	return subject
}

// Interval writes the bounds of a row's CPUs. A model's rows have none.
func Interval(run *diagnose.Run, r diagnose.Row) string {
	if run.Model != nil {
		return ""
	}
	return fmt.Sprintf("%.2f to %.2f", r.Low, r.High)
}
