package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// othersThan returns the short names of a finding's parties that lie outside its
// subject and that match.
func othersThan(f *Finding, match func(Party) bool) []string {
	var names []string
	for _, p := range f.Parties {
		name := p.Name
		if len(f.Path) > 0 {
			// Name it at the subject's own depth.
			subject := f.Path[len(f.Path)-1]
			name = shortName(p.Name, p.Path)
			if i := slices.IndexFunc(p.Path, func(s evidence.Step) bool { return s.Kind == subject.Kind && s.Owner == subject.Owner }); i >= 0 {
				if name = p.Path[i].Name; name == subject.Name {
					continue
				}
			}
		}
		if match(p) && name != "" && !slices.Contains(names, name) && (p.Bytes == nil || !p.Bytes.NilCheck) {
			names = append(names, name)
		}
	}
	return names
}

func (a *analysis) adviseFalseSharing(f *Finding) {
	name := shortName(f.Subject, f.Path)
	switch f.Kind {
	case Fields, Globals:
		writers := othersThan(f, func(p Party) bool { return p.Access == "write" })
		readers := othersThan(f, func(p Party) bool { return p.Access == "read" })
		var victims []string
		if readers = slices.DeleteFunc(readers, func(name string) bool { return slices.Contains(writers, name) }); len(readers) > 0 {
			victims = append(victims, "the readers of "+list(readers))
		}
		if len(writers) > 0 {
			victims = append(victims, "the writers of "+list(writers))
		}
		f.Summary = fmt.Sprintf("Each write to %s takes the cache line away from %s.", name, cmp.Or(strings.Join(victims, " and "), "the users of its neighbours"))
		f.Advice = fmt.Sprintf("Give %s a line of its own, with 128 bytes of padding between it and them", name)
		if f.Kind == Globals {
			f.Summary += " The linker put these variables side by side."
			f.Advice = fmt.Sprintf("Wrap %s in a struct with 128 bytes of padding on each side", name)
		}
	case Elements:
		f.Summary = fmt.Sprintf("Goroutines write different elements%s, but several elements fit in one cache line.", a.elementOf(f))
		f.Advice = "Pad each element to a multiple of 128 bytes"
	case Objects:
		typ := a.typeName(root(f.Path).Type)
		f.Summary = fmt.Sprintf("Each goroutine writes an object of its own, but the allocator has put each %s in a cache line with other objects.", typ)
		f.Advice = fmt.Sprintf("Pad %s to a multiple of 128 bytes, so that each gets a line of its own", typ)
	case NilCheck:
		check := f.Parties[max(0, slices.IndexFunc(f.Parties, func(p Party) bool { return p.Bytes != nil && p.Bytes.NilCheck }))]
		typ := a.typeName(root(check.Path).Type)
		f.Summary = fmt.Sprintf("The compiler's nil check in %s loads the first byte of the %s, and %s is written on that cache line. No source line shows the load.", check.Function, typ, name)
		f.Advice = fmt.Sprintf("Put 128 bytes of padding at the start of the %s", typ)
	default:
		f.Summary = "Goroutines use different bytes of one cache line, and each write takes it away from the others."
		f.Advice = "Put 128 bytes between the data that these accesses use"
	}
	if a.run.Benchmark != "" && f.Kind != "" {
		f.Advice += ": " + a.fixCommand()
	} else {
		f.Advice += "."
	}
}

func (a *analysis) elementOf(f *Finding) string {
	if last := len(f.Path) - 1; last >= 0 && f.Path[last].Kind == evidence.Element {
		return fmt.Sprintf(" of %s (%d B each)", strings.TrimSuffix(shortName(f.Subject, f.Path), "[i]"), f.Path[last].Size)
	}
	return fmt.Sprintf(" of an array or slice of %s", a.typeName(root(f.Path).Type))
}

var qualifiedName = regexp.MustCompile(`[\w./%-]+\.\w+`)

// typeName writes a type with package names in place of import paths.
func (a *analysis) typeName(typ string) string {
	return cmp.Or(qualifiedName.ReplaceAllStringFunc(typ, a.run.ShortName), "object")
}

// fixCommand returns the command that repairs this run's benchmark, to be run in
// its module's root.
func (a *analysis) fixCommand() string {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(a.run.Benchmark), "/", "$/^") + "$"
	where := a.run.Package
	if rest, ok := strings.CutPrefix(where+"/", a.run.Module+"/"); ok {
		where = strings.TrimSuffix("./"+path.Clean(rest), "/.")
	}
	words := []string{"hotline", "fix", "-bench", pattern, where}
	if a.engine != evidence.EngineSample {
		words = slices.Insert(words, 2, a.modelFlags()...)
	}
	for i, word := range words {
		words[i] = terminal.Quote(word)
	}
	return strings.Join(words, " ")
}

var (
	counterType = regexp.MustCompile(`(?i)(^|\.)u?int(32|64)?$`)
	pointerType = regexp.MustCompile(`^(\*|unsafe\.Pointer$|sync/atomic\.Pointer\[)`)
)

func (a *analysis) adviseTrueSharing(f *Finding) {
	name := "the same bytes"
	if len(f.Path.Tail()) > 0 {
		name = list(append([]string{shortName(f.Subject, f.Path)}, othersThan(f, func(p Party) bool { return p.Access == "write" })...))
	}
	writers := f.Line != nil && slices.ContainsFunc(edgesOf(f.Line), func(e edge) bool {
		w, v := &f.Line.Parties[e.writer], &f.Line.Parties[e.victim]
		return v.Access.Writes() && sameBytes(w, v)
	})
	var last evidence.Step
	if len(f.Path) > 0 {
		last = f.Path[len(f.Path)-1]
	}
	f.Summary = fmt.Sprintf("Goroutines on different cores all write %s, so they take turns with its cache line. They need the same data, so no layout can help.", name)
	switch {
	case !writers:
		f.Summary = fmt.Sprintf("One goroutine keeps writing %s while others read it, so every read fetches the cache line anew. They all need the same data, so no layout can help.", name)
		f.Advice = "Publish it less often, or hand work over in batches, so that one transfer carries many updates."
		f.Snippet = batchSnippet
	case counterType.MatchString(last.Type):
		f.Advice = "Keep one for each CPU or goroutine and combine them when read: percpu.Counter does that for a count, and percpu.Value for anything else."
		f.Snippet = counterSnippet
	case last.Kind == evidence.Element && pointerType.MatchString(last.Type):
		// Pointers cannot be combined: these are the slots of a queue or a table.
		f.Advice = "If these slots carry items from one goroutine to another, pass several items in each, so that one transfer carries many. Otherwise write them less often."
	default:
		f.Advice = "Keep one for each CPU or goroutine and combine them when read, as percpu.Value does, or write it less often."
		f.Snippet = shardSnippet
	}
	a.adviseOnDependency(f)
}

// adviseOnDependency adds where to act when a finding's subject is not the user's
// to change.
func (a *analysis) adviseOnDependency(f *Finding) {
	i := slices.IndexFunc(f.Parties, func(p Party) bool { return p.Caller != nil })
	if owner := f.Path.ImportPath(); owner != "" && !a.run.IsOwn(owner) && i >= 0 {
		f.Advice += fmt.Sprintf(" It belongs to %s, so make the change at your call in %s: call less often, keep several, or use another type.",
			owner, f.Parties[i].Caller.Function)
	}
}
