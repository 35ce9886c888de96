package pattern

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// Retypable reports an error if the program could tell that v has another type,
// or is gone, other than where it names v. It reads the packages that depend on
// this one, so it is the check to make last.
func (p *Package) Retypable(v *types.Var) error {
	if p.inTest(v.Pos()) {
		return p.Decline(v.Pos(), "%s is part of a test", v.Name())
	}
	if !v.IsField() {
		return nil
	}
	owner, name := p.Owner(v)
	if p.declaredElsewhere(name) {
		return p.Decline(p.elsewhere("declares "+name), "another build has its own %s", name)
	}
	for _, u := range p.dependents().Units {
		w := watcher{u.Info, declares(v)}
		for at := range inspector.New(u.Files).Root().Preorder() {
			if what := w.notices(at); what != "" {
				return p.Decline(at.Node().Pos(), "%s %s", name, what)
			}
		}
	}
	if at := p.comparedDeeply(v); at.IsValid() {
		return p.Decline(at, "%s may be compared by reflect.DeepEqual", name)
	}
	return p.dependents().CheckFields(owner)
}

// dependents returns this package and those that import it, with their files for every build.
func (p *Package) dependents() *rewrite.Code {
	if p.code == nil {
		p.code = p.Tree.Code(p.Types.Path())
	}
	return p.code
}

// A watcher looks for code that treats a struct as one value.
type watcher struct {
	*types.Info
	is func(types.Type) bool
}

func (w watcher) holds(t types.Type) bool { return t != nil && Holds(t, w.is) }

func (w watcher) notices(at inspector.Cursor) string {
	switch n := at.Node().(type) {
	case *ast.CompositeLit:
		if t := w.TypeOf(n); t != nil && w.is(Deref(t)) && len(n.Elts) > 0 {
			if _, keyed := n.Elts[0].(*ast.KeyValueExpr); !keyed {
				return "is written without field names"
			}
		}
		return ""
	case *ast.RangeStmt:
		if n.Value != nil && w.holds(w.TypeOf(n.Value)) {
			return "is copied"
		}
	case *ast.FuncDecl:
		if n.Recv != nil && len(n.Recv.List) > 0 && w.holds(w.TypeOf(n.Recv.List[0].Type)) {
			return "is copied, as the receiver of " + n.Name.Name
		}
	case *ast.MapType:
		if w.holds(w.TypeOf(n.Key)) {
			return "is compared, as a map's key"
		}
	case *ast.BinaryExpr:
		if w.holds(w.TypeOf(n.X)) || w.holds(w.TypeOf(n.Y)) {
			return "is compared"
		}
	case *ast.CallExpr:
		fn := typeutil.Callee(w.Info, n)
		if fn != nil && len(n.Args) > 0 && (fn.Pkg() == nil && (fn.Name() == "append" || fn.Name() == "copy")) && w.TypeOf(n.Args[0]) != nil {
			if s, ok := w.TypeOf(n.Args[0]).Underlying().(*types.Slice); ok && w.holds(s.Elem()) {
				return "is copied"
			}
		}
		if fn != nil && fn.Pkg() != nil && fn.Pkg().Path() == "reflect" && fn.Name() == "DeepEqual" &&
			slices.ContainsFunc(n.Args, func(arg ast.Expr) bool { return w.TypeOf(arg) != nil && leadsTo(w.TypeOf(arg), w.is, nil) }) {
			return "is compared by reflect.DeepEqual"
		}
		return ""
	case *ast.Ident:
		if instance, ok := w.Instances[n]; ok && slices.ContainsFunc(slices.Collect(instance.TypeArgs.Types()), w.holds) {
			if obj := w.Uses[n]; obj == nil || obj.Pkg() == nil || obj.Pkg().Path() != "sync/atomic" {
				if !w.is(instance.Type) {
					return "may be copied by " + n.Name
				}
			}
		}
	}
	if e, ok := at.Node().(ast.Expr); ok && w.Types[e].IsValue() && w.holds(w.Types[e].Type) && !inPlace(at) {
		return "is copied"
	}
	return ""
}

// inPlace reports whether the variable at a cursor is used without being copied.
func inPlace(at inspector.Cursor) bool {
	e := at.Node().(ast.Expr)
	switch n := at.Parent().Node().(type) {
	case *ast.SelectorExpr, *ast.IndexExpr, *ast.SliceExpr, *ast.ParenExpr, *ast.RangeStmt:
		return true
	case *ast.UnaryExpr:
		return n.Op == token.AND
	case *ast.AssignStmt:
		return slices.Contains(n.Lhs, e)
	case *ast.CallExpr:
		id, ok := n.Fun.(*ast.Ident)
		return ok && id.Name == "len"
	}
	return false
}

// leadsTo reports whether a value of type t can lead to one of a type that is
// accepts, through fields, elements and pointers.
func leadsTo(t types.Type, is func(types.Type) bool, seen map[types.Type]bool) bool {
	if seen == nil {
		seen = map[types.Type]bool{}
	}
	if seen[t] {
		return false
	}
	seen[t] = true
	var parts []types.Type
	switch u := t.Underlying().(type) {
	case *types.Struct:
		for f := range u.Fields() {
			parts = append(parts, f.Type())
		}
	case *types.Map:
		parts = []types.Type{u.Key(), u.Elem()}
	case interface{ Elem() types.Type }:
		parts = []types.Type{u.Elem()}
	}
	return is(t) || slices.ContainsFunc(parts, func(part types.Type) bool { return leadsTo(part, is, seen) })
}

// comparedDeeply returns a call of reflect.DeepEqual on interfaces, if one may hold the struct that has v.
func (p *Package) comparedDeeply(v *types.Var) (at token.Pos) {
	boxed := false
	for instr := range Instructions(p.Funcs...) {
		switch instr := instr.(type) {
		case *ssa.MakeInterface:
			boxed = boxed || leadsTo(instr.X.Type(), declares(v), nil)
		case *ssa.Call:
			if effect.Name(instr.Common()) == "reflect.DeepEqual" && !p.inTest(instr.Pos()) && slices.ContainsFunc(instr.Call.Args, func(arg ssa.Value) bool {
				made, ok := arg.(*ssa.MakeInterface)
				return !ok || leadsTo(made.X.Type(), types.IsInterface, nil)
			}) {
				at = instr.Pos()
			}
		}
	}
	if !boxed {
		return token.NoPos
	}
	return at
}

// KeepsAlignment reports an error if a change to the size of v could move a field
// that must stay on a multiple of 8 bytes, which 32-bit systems do not see to.
func (p *Package) KeepsAlignment(v *types.Var) error {
	for instr := range Instructions(p.Funcs...) {
		call, ok := instr.(ssa.CallInstruction)
		if !ok || !v.IsField() {
			continue
		}
		if name := effect.Name(call.Common()); !strings.HasPrefix(name, "sync/atomic.") || !strings.HasSuffix(name, "64") {
			continue
		}
		for addr := call.Common().Args[0]; addr != nil; {
			switch a := addr.(type) {
			case *ssa.IndexAddr:
				addr = a.X
			case *ssa.FieldAddr:
				st, _ := Deref(a.X.Type()).Underlying().(*types.Struct)
				for i := 0; st != nil && i < a.Field; i++ {
					if f := st.Field(i); f.Origin() == v || Holds(f.Type(), declares(v)) {
						return p.Decline(call.Pos(), "the change could misalign %s for atomic use on 32-bit systems", st.Field(a.Field).Name())
					}
				}
				addr = a.X
			default:
				addr = nil
			}
		}
	}
	return nil
}

// confined reports an error if the methods that the embedded field v gives its
// struct can be called by another package, or through an interface.
func (p *Package) confined(v *types.Var) error {
	_, name := p.Owner(v)
	promotes := func(t types.Type) bool {
		_, index, _ := types.LookupFieldOrMethod(t, true, p.Types, v.Name())
		for _, i := range index {
			st, ok := Deref(t).Underlying().(*types.Struct)
			if !ok {
				return false
			}
			if st.Field(i).Origin() == v {
				return true
			}
			t = st.Field(i).Type()
		}
		return false
	}
	seen := map[types.Type]bool{}
	var shows func(types.Type) bool
	shows = func(t types.Type) bool {
		if seen[t] {
			return false
		}
		seen[t] = true
		var parts []types.Type
		if named, ok := types.Unalias(t).(*types.Named); ok {
			parts = slices.Collect(named.TypeArgs().Types())
			for m := range named.Origin().Methods() {
				if m.Exported() && m.Pkg() == p.Types {
					parts = append(parts, m.Type())
				}
			}
		}
		switch u := t.Underlying().(type) {
		case *types.Struct:
			for f := range u.Fields() {
				if f.Exported() || f.Embedded() {
					parts = append(parts, f.Type())
				}
			}
		case *types.Signature:
			for _, v := range slices.Concat(slices.Collect(u.Params().Variables()), slices.Collect(u.Results().Variables())) {
				parts = append(parts, v.Type())
			}
		case *types.Interface:
			for m := range u.Methods() {
				parts = append(parts, m.Type())
			}
		case *types.Map:
			parts = append(parts, u.Key(), u.Elem())
		case interface{ Elem() types.Type }:
			parts = append(parts, u.Elem())
		}
		return promotes(t) || slices.ContainsFunc(parts, shows)
	}
	for _, exported := range p.Types.Scope().Names() {
		if obj := p.Types.Scope().Lookup(exported); obj.Exported() && p.Types.Name() != "main" && shows(obj.Type()) {
			return p.Decline(obj.Pos(), "%s embeds its lock, which other packages can reach through %s", name, exported)
		}
	}
	for instr := range Instructions(p.Funcs...) {
		if boxed, ok := instr.(*ssa.MakeInterface); ok && shows(boxed.X.Type()) {
			return p.Decline(effect.Pos(instr), "%s embeds its lock, and is put in an interface", name)
		}
	}
	for id := range Nodes[*ast.Ident](p.Root) {
		if instance, ok := p.Info.Instances[id]; ok && slices.ContainsFunc(slices.Collect(instance.TypeArgs.Types()), shows) {
			return p.Decline(id.Pos(), "%s embeds its lock, and is a type argument", name)
		}
	}
	for _, word := range []string{name, "Lock", "Unlock", "RLock", "TryLock", v.Name()} {
		if err := p.unmentioned(word, false); err != nil {
			return err
		}
	}
	return nil
}
