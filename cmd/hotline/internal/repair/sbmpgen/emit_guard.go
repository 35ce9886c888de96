package sbmpgen

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

// guardPrefix starts the name that the compiler's error shows for stale code.
const guardPrefix = "rerunGoGenerateFor"

// A guard is a generic function whose constraints spell out the struct, so that
// a call of it compiles only while the struct is as it was. Type parameters
// spare it from naming the fields' types, which may differ between builds or be
// another package's secret.
type guard struct {
	*emitter
	params, pointers, args []string
	known                  map[string]string // type parameters, by the type that they stand for
}

func (e *emitter) guardFunction() {
	g := &guard{emitter: e, known: map[string]string{}}
	g.require(e.now, "v")
	name := e.free(guardPrefix + e.typeName)
	e.line("// If this does not compile, %s has changed and its codec would lose data.", e.typeName)
	e.line("// Run go generate, with a higher -version if the layout has changed.")
	e.line("func _(v *%s) { %s(%s) }\n", e.typeName, name, strings.Join(g.args, ", "))
	e.line("func %s[\n%s,\n](%s) {\n}\n", name, strings.Join(g.params, ",\n"), strings.Join(g.pointers, ", "))
}

// require passes the value at expr to the guard.
func (g *guard) require(l *layout, expr string) {
	if expr == "" {
		return
	}
	param := g.param(l, expr)
	if expr != "v" {
		expr = "&" + expr
	}
	g.pointers, g.args = append(g.pointers, "*"+param), append(g.args, expr)
}

// param returns a type parameter that only a type with l's layout satisfies.
// expr is a value of it, or empty if there can be none.
func (g *guard) param(l *layout, expr string) string {
	key := types.TypeString(l.goType, nil)
	if g.known[key] != "" {
		return g.known[key]
	}
	part := func(selector string) string {
		if expr == "" || l.Kind == kindArray && l.Len == 0 {
			return ""
		}
		return expr + selector
	}
	var constraint string
	switch t := l.goType.Underlying().(type) {
	case *types.Basic:
		constraint = "~" + g.builtin(types.Typ[t.Kind()].Name())
	case *types.Slice:
		constraint = "~[]" + g.param(l.Elem, part("[0]"))
	case *types.Array:
		constraint = fmt.Sprintf("~[%d]%s", l.Len, g.param(l.Elem, part("[0]")))
	case *types.Struct:
		constraint = g.fields(l, t, part)
	}
	g.known[key] = g.declare(constraint)
	return g.known[key]
}

func (g *guard) declare(constraint string) string {
	name := g.free(fmt.Sprint("T", len(g.params)))
	g.params = append(g.params, name+" "+constraint)
	return name
}

const anyType = "interface{}"

// fields returns the constraint for a struct.
func (g *guard) fields(l *layout, s *types.Struct, part func(string) string) string {
	if slices.ContainsFunc(slices.Collect(s.Fields()), g.hidden) {
		for _, f := range l.Fields {
			g.require(f, part("."+f.goName))
		}
		return anyType
	}
	text := "~struct {\n"
	for i := range s.NumFields() {
		f := s.Field(i)
		encoded := slices.IndexFunc(l.Fields, func(l *layout) bool { return l.goName == f.Name() })
		switch {
		case f.Embedded():
			text += types.TypeString(f.Type(), g.qualifier)
			if encoded >= 0 {
				g.require(l.Fields[encoded], part("."+f.Name()))
			}
		case encoded >= 0:
			text += f.Name() + " " + g.param(l.Fields[encoded], part("."+f.Name()))
		default:
			text += f.Name() + " " + g.declare(anyType)
		}
		if tag := s.Tag(i); tag != "" && strconv.CanBackquote(tag) {
			text += " `" + tag + "`"
		} else if tag != "" {
			text += " " + strconv.Quote(tag)
		}
		text += "\n"
	}
	if s.NumFields() == 0 {
		return "~struct{}"
	}
	return text + "}"
}

// hidden reports whether a field is another package's, and cannot be written in this one.
func (g *guard) hidden(f *types.Var) bool {
	if f.Pkg().Path() == g.path {
		return false
	}
	name := types.TypeString(f.Type(), nil)
	return !f.Exported() || f.Embedded() && (strings.Contains(name, "internal") || strings.Contains(name, "["))
}

func (g *guard) qualifier(p *types.Package) string {
	if p.Path() == g.path {
		return ""
	}
	return g.imported(p.Path(), p.Name())
}
