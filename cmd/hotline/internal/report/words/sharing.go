package words

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// othersThan returns the short names of a finding's parties that lie outside its
// subject and that match.
func othersThan(f *diagnose.Finding, match func(diagnose.Party) bool) []string {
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

func (w writer) falseSharing(f *diagnose.Finding, fixable bool) {
	name := shortName(f.Subject, f.Path)
	switch f.Kind {
	case diagnose.Fields, diagnose.Globals:
		writers := othersThan(f, func(p diagnose.Party) bool { return p.Access == "write" })
		readers := othersThan(f, func(p diagnose.Party) bool { return p.Access == "read" })
		var victims []string
		if readers = slices.DeleteFunc(readers, func(name string) bool { return slices.Contains(writers, name) }); len(readers) > 0 {
			victims = append(victims, "the readers of "+list(readers))
		}
		if len(writers) > 0 {
			victims = append(victims, "the writers of "+list(writers))
		}
		f.Summary = fmt.Sprintf("Each write to %s takes the cache line away from %s.", name, cmp.Or(strings.Join(victims, " and "), "the users of its neighbours"))
		f.Advice = fmt.Sprintf("Give %s a line of its own, with 128 bytes of padding between it and them", name)
		if f.Kind == diagnose.Globals {
			f.Summary += " The linker put these variables side by side."
			f.Advice = fmt.Sprintf("Wrap %s in a struct with 128 bytes of padding on each side", name)
		}
	case diagnose.Elements:
		f.Summary = fmt.Sprintf("Goroutines write different elements%s, but several elements fit in one cache line.", w.elementOf(f))
		f.Advice = "Pad each element to a multiple of 128 bytes"
	case diagnose.Objects:
		typ := w.typeName(f.Path.Root().Type)
		f.Summary = fmt.Sprintf("Each goroutine writes an object of its own, but the allocator has put each %s in a cache line with other objects.", typ)
		f.Advice = fmt.Sprintf("Pad %s to a multiple of 128 bytes, so that each gets a line of its own", typ)
	case diagnose.NilCheck:
		check := f.Parties[max(0, slices.IndexFunc(f.Parties, func(p diagnose.Party) bool { return p.Bytes != nil && p.Bytes.NilCheck }))]
		typ := w.typeName(check.Path.Root().Type)
		f.Summary = fmt.Sprintf("The compiler's nil check in %s loads the first byte of the %s, and %s is written on that cache line. No source line shows the load.", check.Function, typ, name)
		f.Advice = fmt.Sprintf("Put 128 bytes of padding at the start of the %s", typ)
	default:
		f.Summary = "Goroutines use different bytes of one cache line, and each write takes it away from the others."
		f.Advice = "Put 128 bytes between the data that these accesses use"
	}
	if fixable && w.Benchmark != "" && f.Kind != "" {
		f.Advice += ": " + w.fixCommand()
	} else {
		f.Advice += "."
	}
}

func (w writer) elementOf(f *diagnose.Finding) string {
	if last := len(f.Path) - 1; last >= 0 && f.Path[last].Kind == evidence.Element {
		return fmt.Sprintf(" of %s (%d B each)", strings.TrimSuffix(shortName(f.Subject, f.Path), "[i]"), f.Path[last].Size)
	}
	return fmt.Sprintf(" of an array or slice of %s", w.typeName(f.Path.Root().Type))
}

var qualifiedName = regexp.MustCompile(`[\w./%-]+\.\w+`)

// typeName writes a type with package names in place of import paths.
func (w writer) typeName(typ string) string {
	return cmp.Or(qualifiedName.ReplaceAllStringFunc(typ, w.ShortName), "object")
}

// fixCommand returns the command that repairs this run's benchmark, to be run in
// its module's root.
func (w writer) fixCommand() string { return w.command("fix") }

// ModelCommand returns the hotline command of this name for a modelled run's benchmark and machine.
func ModelCommand(name string, run *evidence.Run) string { return writer{Run: run}.command(name) }

func (w writer) command(name string) string {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(w.Benchmark), "/", "$/^") + "$"
	where := w.Package
	if rest, ok := strings.CutPrefix(where+"/", w.Module+"/"); ok {
		where = strings.TrimSuffix("./"+path.Clean(rest), "/.")
	}
	words := []string{"hotline", name, "-bench", pattern, where}
	if w.Model != nil {
		words = slices.Insert(words, 2, w.modelFlags()...)
	}
	for i, word := range words {
		words[i] = terminal.Quote(word)
	}
	return strings.Join(words, " ")
}

// modelFlags returns the flags that model the run's machine again.
func (w writer) modelFlags() []string {
	flags := []string{"-engine", string(evidence.EngineModel)}
	if w.Model.Cores != evidence.ModelCores {
		flags = append(flags, "-cores", strconv.Itoa(w.Model.Cores))
	}
	if w.LineSize != evidence.ModelLineSize {
		flags = append(flags, "-line", strconv.Itoa(w.LineSize))
	}
	if w.Model.Nodes > 1 {
		flags = append(flags, "-nodes", strconv.Itoa(w.Model.Nodes))
	}
	if h := w.Model.Hardware; h != nil && !h.Assumed {
		flags = append(flags, "-machine", h.Name)
	}
	return flags
}

func (w writer) trueSharing(f *diagnose.Finding) {
	name := "the same bytes"
	if len(f.Path.Tail()) > 0 {
		name = list(append([]string{shortName(f.Subject, f.Path)}, othersThan(f, func(p diagnose.Party) bool { return p.Access == "write" })...))
	}
	f.Summary = fmt.Sprintf("Goroutines on different cores all write %s, so they take turns with its cache line. They need the same data, so no layout can help.", name)
	if !f.Seen.Proof.SeveralWriteSame {
		f.Summary = fmt.Sprintf("One goroutine keeps writing %s while others read it, so every read fetches the cache line anew. They all need the same data, so no layout can help.", name)
	}
	f.Advice = map[diagnose.Cure]string{
		diagnose.PublishLess: "Publish it less often, or hand work over in batches, so that one transfer carries many updates.",
		diagnose.StripeCounter: "If it only counts, let each goroutine count in a local variable and add that now and then. " +
			"Where that cannot be done, percpu.Counter keeps a count for each CPU and sums them when read. If it hands out numbers, take a block of them at a time.",
		diagnose.StripeValue:  "Let each goroutine add up its own and merge them now and then. Where that cannot be done, percpu.Value keeps one for each CPU.",
		diagnose.BatchSlots:   "If these slots carry items from one goroutine to another, pass several items in each, so that one transfer carries many. Otherwise write them less often.",
		diagnose.WriteMapLess: lockAdvice[diagnose.WriteMapLess],
	}[f.Cure]
}

func proof(p *diagnose.Proof) string {
	where := "this cache line"
	if p.Lines > 1 {
		where = fmt.Sprintf("%d such cache lines", p.Lines)
	}
	if p.Conflicts > 0 {
		return fmt.Sprintf("Measured: watchpoints on %s caught %d accesses, and %d conflicts between cores.", where, p.Hits, p.Conflicts)
	}
	return fmt.Sprintf("Measured: %d pairs of samples caught two cores on %s at once. No watchpoint confirmed it.", p.Pairs, where)
}
