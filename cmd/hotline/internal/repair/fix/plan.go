package fix

import (
	"errors"
	"fmt"
	"go/types"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// A plan is a cure, and the package to apply it in.
type plan struct {
	home   string
	cure   func(*rewrite.Code) ([]*rewrite.Change, error)
	padded types.Type // the type whose objects it rounds up, if that is what it does
	covers []string   // other subjects that it cures
	err    error      // why there is no cure
}

// A planner turns one finding into plans.
type planner struct {
	resolver
	*diagnose.Finding
	subject []link
}

// plansFor returns the ways to cure f, the most promising first. There is at least one.
func plansFor(t *codebase.Tree, f *diagnose.Finding, benchmarked string) []plan {
	p := planner{resolver: resolver{Tree: t, main: benchmarked}, Finding: f}
	for _, party := range f.Parties {
		p.running = append(p.running, party.Function)
	}
	p.subject = p.resolve(f.Path)
	var plans []plan
	switch f.Kind {
	case diagnose.Fields:
		plans = p.fields()
	case diagnose.Elements:
		plans = p.elements()
	case diagnose.Objects:
		plans = p.objects()
	case diagnose.Globals:
		plans = p.globals()
	case diagnose.NilCheck:
		plans = p.nilCheck()
	default: // the evidence did not tell
		plans = append(p.fields(), p.objects()...)
	}
	if len(plans) == 0 {
		plans = p.variables(evidence.Local)
	}
	if len(plans) > 0 {
		return plans
	}
	if len(f.Path) == 0 {
		return []plan{{err: errors.New("the memory could not be named, so there is no declaration to change")}}
	}
	return []plan{{err: fmt.Errorf("found no declaration behind %s that padding can change", f.Subject)}}
}

// home returns the package that declares the struct t, unless it is not one that
// may be padded: every program pays for a larger sync.Mutex.
func home(t types.Type) (string, bool) {
	if t == nil {
		return "", false
	}
	st, ok := t.Underlying().(*types.Struct)
	if !ok || st.NumFields() == 0 {
		return "", false
	}
	path := st.Field(0).Pkg().Path()
	return path, !evidence.IsPrimitive(path)
}

// onStruct plans a cure for the declaration of the struct t.
func (p planner) onStruct(t types.Type, cure func(*rewrite.Code, types.Type) ([]*rewrite.Change, error)) []plan {
	path, ok := home(t)
	if !ok {
		return nil
	}
	return []plan{{home: path, cure: func(c *rewrite.Code) ([]*rewrite.Change, error) { return cure(c, t) }}}
}

// holder returns the variable or field that the links end in, past any pointers.
func holder(links []link) *types.Var {
	for _, l := range slices.Backward(links) {
		if l.Kind != evidence.Pointee {
			return l.variable
		}
	}
	return nil
}

func (p planner) elements() []plan {
	var plans []plan
	for i, l := range slices.Backward(p.subject) {
		if l.Kind == evidence.Element {
			elem := l.typ
			if i+1 < len(p.subject) && p.subject[i+1].in != nil {
				elem = p.subject[i+1].in
			}
			plans = append(plans, p.elementsOf(holder(p.subject[:i]), elem)...)
		}
		if l.Kind == evidence.Pointee {
			break
		}
	}
	if inner := within(p.subject); len(plans) == 0 && len(inner) > 0 {
		return p.elementsOf(nil, inner[0].in)
	}
	return plans
}

func (p planner) elementsOf(v *types.Var, elem types.Type) []plan {
	padType := p.onStruct(elem, (*rewrite.Code).SliceElements)
	if v == nil || rewrite.ElementOf(v.Type()) == nil {
		return padType
	}
	cure := func(c *rewrite.Code) ([]*rewrite.Change, error) { return c.Elements(v) }
	wrap := plan{home: v.Pkg().Path(), cure: cure}
	if padType == nil {
		return []plan{wrap}
	}
	// Given the element's own package, the same cure pads its type. That is right
	// at once within one module, and the last resort across two.
	padType[0].cure = cure
	if pkg, user := p.Find(padType[0].home), p.Find(wrap.home); pkg != nil && user != nil && codebase.Owner(pkg) == codebase.Owner(user) {
		return padType
	}
	return append([]plan{wrap}, padType...)
}

func (p planner) objects() []plan {
	inner := within(p.subject)
	outer := p.subject[:len(p.subject)-len(inner)]
	var object types.Type
	switch {
	case len(outer) > 0 && outer[0].Kind == evidence.Local && outer[0].variable != nil && !layout.HasPointers(outer[0].typ):
		return p.variables(evidence.Local)
	case len(inner) == 0 && len(outer) > 0:
		object = outer[len(outer)-1].typ
	case len(inner) == 0:
		return nil
	case inner[0].Kind == evidence.Element: // small slices side by side
		return p.elements()
	case inner[0].Kind == evidence.Local:
		object = inner[0].typ
		if _, ok := home(object); !ok {
			return p.variables(evidence.Local)
		}
	default:
		object = inner[0].in
	}
	if object == nil {
		return nil
	}
	plans := p.onStruct(object, (*rewrite.Code).Objects)
	if len(plans) > 0 {
		plans[0].padded = object
		if pkg := p.Find(plans[0].home); pkg != nil && codebase.IsOwn(pkg) {
			if _, err := plans[0].candidates(p.Tree); err == nil {
				return plans
			}
		}
	}
	// The type is not the user's or must not change, but its allocations can still be padded.
	path := p.main
	for _, l := range outer {
		if l.variable != nil && (len(plans) == 0 || codebase.IsOwn(p.Find(l.variable.Pkg().Path()))) {
			path = l.variable.Pkg().Path()
		}
	}
	allocations := plan{home: path, cure: func(c *rewrite.Code) ([]*rewrite.Change, error) { return c.Allocations(c.Units[0], object) }}
	if _, err := allocations.candidates(p.Tree); err != nil && len(plans) > 0 {
		return plans
	}
	return append([]plan{allocations}, plans...)
}

func (p planner) globals() []plan { return p.variables(evidence.Variable) }

// variables plans to isolate the written variables in the subject's package.
func (p planner) variables(kind evidence.StepKind) []plan {
	var vars []*types.Var
	var covers []string
	add := func(name string, links []link) {
		// A captured variable is reached through a pointer that the source does not show.
		if len(links) > 1 && (links[0].variable == nil || layout.HasPointers(links[0].typ)) {
			links = within(links)
		}
		if len(links) == 0 || links[0].Kind != kind || links[0].variable == nil {
			return
		}
		if v := links[0].variable; !slices.Contains(vars, v) && (vars == nil || v.Pkg() == vars[0].Pkg()) {
			vars, covers = append(vars, v), append(covers, name)
		}
	}
	add(p.Subject, p.subject)
	for _, party := range p.Parties {
		if writes(party) {
			add(party.Name, p.resolve(party.Path))
		}
	}
	if vars == nil {
		return nil
	}
	return []plan{{
		home: vars[0].Pkg().Path(), covers: covers,
		cure: func(c *rewrite.Code) ([]*rewrite.Change, error) { return c.Variables(vars) },
	}}
}

func writes(party diagnose.Party) bool {
	return party.Access != "read" && party.Access != string(evidence.NilCheck) && (party.Bytes == nil || !party.Bytes.NilCheck)
}

// nilCheck pads the outermost struct, which has the fewest values to grow.
func (p planner) nilCheck() []plan {
	longest := within(p.subject)
	for _, party := range p.Parties {
		if links := within(p.resolve(party.Path)); len(links) > len(longest) {
			longest = links
		}
	}
	for _, l := range longest {
		if plans := p.onStruct(l.in, (*rewrite.Code).NilCheck); plans != nil {
			return plans
		}
	}
	return p.elements()
}
