package fix

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// A link is a step of an [evidence.Path], found in the source.
// What could not be found is nil.
type link struct {
	evidence.Step
	variable *types.Var // the variable or field
	in       types.Type // a field's struct
	typ      types.Type // what the step leads to
}

// A resolver finds paths in a tree.
type resolver struct {
	*codebase.Tree
	main    string   // the import path that "main" stands for
	running []string // the functions that take part, which tell local types of one name apart
}

func (r resolver) resolve(path evidence.Path) []link {
	var links []link
	var at types.Type
	for _, step := range path {
		l := link{Step: step}
		switch step.Kind {
		case evidence.Variable, evidence.Local:
			l.variable = r.variable(step)
		case evidence.Field:
			if l.in = at; step.Owner != "" {
				l.in = r.namedType(step.Package, step.Owner, step.Name)
			}
			l.variable = field(l.in, step.Name)
		case evidence.Element:
			if at != nil {
				l.typ = rewrite.ElementOf(at)
			}
		case evidence.Pointee:
			if l.typ = at; at != nil {
				if p, ok := at.Underlying().(*types.Pointer); ok {
					l.typ = p.Elem()
				} else if _, slice := at.Underlying().(*types.Slice); !slice {
					l.typ = nil
				}
			}
		}
		if l.variable != nil {
			l.typ = l.variable.Type()
		} else if l.typ == nil {
			pkg, name := evidence.SplitSymbol(step.Type)
			l.typ = r.namedType(pkg, name, "")
		}
		links, at = append(links, l), l.typ
	}
	return links
}

// within returns the links inside the accessed object.
func within(links []link) []link {
	for i, l := range slices.Backward(links) {
		if l.Kind == evidence.Pointee {
			return links[i+1:]
		}
	}
	return links
}

func field(t types.Type, name string) *types.Var {
	if t == nil {
		return nil
	}
	if st, ok := t.Underlying().(*types.Struct); ok {
		for f := range st.Fields() {
			if f.Name() == name {
				return f
			}
		}
	}
	return nil
}

func (r resolver) unit(path string) *codebase.Unit {
	if path == "main" {
		path = r.main
	}
	if path == "" {
		return nil
	}
	return r.Unit(path)
}

// namedType finds a type, at package level or in a function, that has the given
// field, if one is given.
func (r resolver) namedType(pkg, name, withField string) types.Type {
	u := r.unit(pkg)
	if u == nil {
		return nil
	}
	name, _, _ = strings.Cut(name, "·") // the compiler numbers local types
	fits := func(obj types.Object) bool {
		_, ok := obj.(*types.TypeName)
		return ok && (withField == "" || field(obj.Type(), withField) != nil)
	}
	if obj := u.Pkg.Scope().Lookup(name); fits(obj) {
		return obj.Type()
	}
	for _, obj := range definitions(u, name, r.running) {
		if fits(obj) {
			return obj.Type()
		}
	}
	return nil
}

func (r resolver) variable(step evidence.Step) *types.Var {
	u := r.unit(step.Package)
	if u == nil {
		return nil
	}
	if step.Kind == evidence.Variable {
		v, _ := u.Pkg.Scope().Lookup(step.Name).(*types.Var)
		return v
	}
	var found *types.Var
	for _, obj := range definitions(u, strings.TrimPrefix(step.Name, "&"), []string{step.Owner}) {
		v, ok := obj.(*types.Var)
		if ok && !v.IsField() && (found == nil || v.Type().String() == step.Type && found.Type().String() != step.Type) {
			found = v
		}
	}
	return found
}

// definitions returns what is declared with the given name inside functions.
// Those in the functions that the symbols name, such as "(*T).Run.func1", come
// first, in the order of the symbols.
func definitions(u *codebase.Unit, name string, symbols []string) []types.Object {
	rank := map[types.Object]int{}
	var found []types.Object
	for _, file := range u.Files {
		for _, decl := range file.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok {
				continue
			}
			at := slices.IndexFunc(symbols, func(symbol string) bool { return slices.Contains(strings.Split(symbol, "."), fn.Name.Name) })
			for n := range ast.Preorder(fn) {
				if id, ok := n.(*ast.Ident); ok && id.Name == name && u.Info.Defs[id] != nil {
					found = append(found, u.Info.Defs[id])
					rank[u.Info.Defs[id]] = (at + len(symbols) + 1) % (len(symbols) + 1) // -1 goes last
				}
			}
		}
	}
	slices.SortStableFunc(found, func(a, b types.Object) int { return rank[a] - rank[b] })
	return found
}
