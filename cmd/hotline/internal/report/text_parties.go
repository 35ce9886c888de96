package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

// parties writes a finding's table: the cache line in the order of its bytes,
// and then the parties that are not on it.
func (t *textWriter) parties(f *diagnose.Finding) {
	parties := slices.Clone(f.Parties)
	// A lock's own line says no more than the places where it is taken.
	if f.Cause == diagnose.Lock && len(parties) > 0 && parties[0].Bytes == nil {
		parties = slices.DeleteFunc(parties, func(p diagnose.Party) bool { return p.Bytes != nil || p.Access == "read" || p.Access == "write" })
	}
	if len(parties) == 0 {
		return
	}
	const offLine = 1 << 30
	offset := func(p diagnose.Party) int { return cmp.Or(p.Bytes, &diagnose.Bytes{Offset: offLine}).Offset }
	slices.SortStableFunc(parties, func(a, b diagnose.Party) int { return cmp.Compare(offset(a), offset(b)) })
	hasLine := parties[0].Bytes != nil

	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	if hasLine {
		fmt.Fprint(w, "offset\tfield\taccess\twhere\t\n")
	}
	var callers []string
	for _, p := range parties {
		if p.Bytes != nil {
			fmt.Fprintf(w, "%6s\t", strconv.Itoa(p.Bytes.Offset))
		} else if hasLine {
			fmt.Fprint(w, "     -\t")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", relativeName(p, f.Subject), accessInWords(p), BriefFunction(p.Function), briefPosition(p.Position))
		if p.Caller != nil {
			if caller := BriefFunction(p.Caller.Function) + " " + briefPosition(p.Caller.Position); !slices.Contains(callers, caller) {
				callers = append(callers, caller)
			}
		}
	}
	w.Flush()
	for i, row := range strings.Split(strings.TrimSpace(strings.ReplaceAll(table.String(), " \n", "\n")), "\n") {
		if row = terminal.Printable(strings.TrimRight(row, " ")); i == 0 && hasLine {
			row = t.colors.Dim(row)
		}
		t.WriteString("     " + row + "\n")
	}
	if len(callers) > 0 {
		t.paragraph("   ", "Reached from your code at "+strings.Join(callers[:min(len(callers), 4)], ", ")+".")
	}
}

// relativeName drops what a party's name has in common with the subject: the
// package, and then the type.
func relativeName(p diagnose.Party, subject string) string {
	name := p.Name
	for range 2 {
		prefix, rest, ok := strings.Cut(subject, ".")
		if !ok || !strings.HasPrefix(name, prefix+".") || len(p.Path) == 0 {
			break
		}
		name, subject = name[len(prefix)+1:], rest
	}
	return name
}

func accessInWords(p diagnose.Party) string {
	switch {
	case p.Bytes != nil && p.Bytes.NilCheck:
		return "nil check"
	case p.Bytes != nil && p.Bytes.Atomic:
		return "atomic write"
	}
	return p.Access
}

var withoutReceiverMarks = strings.NewReplacer("(*", "", ")", "")

// BriefFunction turns "pricing.(*Exchange).Convert" into "Exchange.Convert".
func BriefFunction(function string) string {
	if _, rest, ok := strings.Cut(function, "."); ok {
		function = rest
	}
	return withoutReceiverMarks.Replace(function)
}

func briefPosition(position string) string {
	if position == "" {
		return ""
	}
	return path.Base(position)
}
