package pattern

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"
)

// An access is an instruction that uses the address of a variable.
type access struct {
	instr ssa.Instruction
	addr  ssa.Value
}

// VarAt returns the field or package-level variable whose address is addr, or nil.
func VarAt(addr ssa.Value) *types.Var {
	switch addr := addr.(type) {
	case *ssa.Global:
		v, _ := addr.Object().(*types.Var)
		return v
	case *ssa.FieldAddr:
		if st, ok := Deref(addr.X.Type()).Underlying().(*types.Struct); ok {
			return st.Field(addr.Field).Origin()
		}
	}
	return nil
}

// VarOf returns the field or package-level variable of this package that e names, or nil.
func (p *Package) VarOf(e ast.Expr) *types.Var {
	if sel, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
		e = sel.Sel
	}
	id, _ := ast.Unparen(e).(*ast.Ident)
	if v, ok := p.Info.Uses[id].(*types.Var); ok && v.Pkg() == p.Types && (v.IsField() || v.Parent() == p.Types.Scope()) {
		return v.Origin()
	}
	return nil
}

// Deref returns what t points to, or t.
func Deref(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// Holds reports whether a value of type t is, or has inside it, one of a type that is accepts.
func Holds(t types.Type, is func(types.Type) bool) bool {
	if is(t) {
		return true
	}
	switch t := t.Underlying().(type) {
	case *types.Array:
		return Holds(t.Elem(), is)
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return Holds(f.Type(), is) })
	}
	return false
}

// Uses returns the expressions that name obj, as x or value.x.
func (p *Package) Uses(obj types.Object) []inspector.Cursor { return p.uses[obj] }

// Declaration returns the field or the specification that declares v.
func (p *Package) Declaration(v *types.Var) inspector.Cursor {
	at, _ := p.Root.FindByPos(v.Pos(), v.Pos()+1)
	for at := range at.Enclosing((*ast.Field)(nil), (*ast.ValueSpec)(nil)) {
		return at
	}
	return at
}

// Owner returns the struct type that declares the field v, and its name.
func (p *Package) Owner(v *types.Var) (types.Type, string) {
	st := p.Declaration(v).Parent().Parent()
	t := p.Info.TypeOf(st.Node().(ast.Expr))
	for at := range st.Enclosing((*ast.TypeSpec)(nil), (*ast.ValueSpec)(nil)) {
		if spec, ok := at.Node().(*ast.TypeSpec); ok {
			return t, spec.Name.Name
		}
		return t, at.Node().(*ast.ValueSpec).Names[0].Name
	}
	return t, "struct"
}

// Name names v for a message.
func (p *Package) Name(v *types.Var) string {
	if !v.IsField() {
		return v.Name()
	}
	_, owner := p.Owner(v)
	return owner + "." + v.Name()
}

// Private reports an error unless every use of obj, in any build, is in this package's syntax.
func (p *Package) Private(obj types.Object) error {
	if obj.Exported() || obj.Pkg() != p.Types {
		return p.Decline(obj.Pos(), "%s is exported, so other packages may use it", obj.Name())
	}
	return p.unmentioned(obj.Name(), obj.Parent() == p.Types.Scope())
}

func (p *Package) unmentioned(name string, linkable bool) error {
	if at := p.elsewhere(name); at.IsValid() {
		return p.Decline(at, "a file for another system or build tag mentions %s", name)
	}
	if !linkable {
		return nil
	}
	word := regexp.MustCompile(`(^//go:linkname\s+|·)` + name + `\b`)
	for _, f := range p.files {
		for _, group := range f.Comments {
			if slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return word.MatchString(c.Text) }) {
				return p.Decline(group.Pos(), "%s is linked by name", name)
			}
		}
	}
	for _, file := range slices.Concat(p.listed.OtherFiles, p.listed.IgnoredFiles) {
		if src, _ := p.Tree.ReadFile(file); word.Match(src) {
			return p.Decline(p.files[0].Package, "%s is used by name in %s", name, file)
		}
	}
	return nil
}

// Stores returns every assignment to v, unless it may also be set in some other way.
func (p *Package) Stores(v *types.Var) (stores []*ssa.Store, ok bool) {
	if p.Private(v) != nil {
		return nil, false
	}
	for _, a := range p.accesses[v] {
		if s, ok := a.instr.(*ssa.Store); ok && s.Addr == a.addr {
			stores = append(stores, s)
		} else if load, ok := a.instr.(*ssa.UnOp); !ok || load.Op != token.MUL {
			return nil, false
		}
	}
	// A conversion fills in a struct's fields under other names.
	for instr := range Instructions(p.Funcs...) {
		switch instr.(type) {
		case *ssa.ChangeType, *ssa.Convert:
			if v.IsField() && Holds(Deref(instr.(ssa.Value).Type()), declares(v)) {
				return nil, false
			}
		}
	}
	return stores, true
}

// declares returns a test for the struct that has the field v. It holds across type checks.
func declares(v *types.Var) func(types.Type) bool {
	return func(t types.Type) bool {
		st, ok := t.Underlying().(*types.Struct)
		return ok && slices.ContainsFunc(slices.Collect(st.Fields()), func(f *types.Var) bool { return f.Pos() == v.Pos() })
	}
}

// fixed reports whether the variable at addr never changes once another goroutine can see it.
func (prog *Program) fixed(addr ssa.Value) bool {
	var p *Package
	switch addr := addr.(type) {
	case *ssa.Alloc, *ssa.FreeVar:
		return assignedOnce(addr)
	case *ssa.Global:
		p = prog.bySSA[addr.Pkg.Prog]
	case *ssa.FieldAddr:
		p = prog.bySSA[addr.Parent().Prog]
	}
	v := VarAt(addr)
	if v == nil || v.Pkg() != p.Types {
		return false
	}
	if _, known := p.frozen[v]; !known {
		p.frozen[v] = p.isFrozen(v)
	}
	return p.frozen[v]
}

func (p *Package) isFrozen(v *types.Var) bool {
	stores, ok := p.Stores(v)
	if !ok || slices.ContainsFunc(stores, func(s *ssa.Store) bool { return !Initializes(s) }) {
		return false
	}
	if !v.IsField() {
		return true
	}
	// A struct can be assigned whole, by any package. That is ruled out only for one with a lock in it.
	if owner, _ := p.Owner(v); !Holds(owner, isMutex) {
		return false
	}
	for instr := range Instructions(p.Funcs...) {
		if s, ok := instr.(*ssa.Store); ok && Holds(s.Val.Type(), declares(v)) && !Initializes(s) {
			return false
		}
	}
	return true
}

// Initializes reports whether s sets a variable that nothing else can see yet.
func Initializes(s *ssa.Store) bool {
	base := s.Addr
	for {
		field, ok := base.(*ssa.FieldAddr)
		if !ok {
			break
		}
		base = field.X
	}
	switch base := base.(type) {
	case *ssa.Global:
		return s.Parent().Synthetic == "package initializer"
	case *ssa.Alloc:
		return base.Block() == s.Block() && !slices.ContainsFunc(Users(base), func(use ssa.Instruction) bool {
			_, field := use.(*ssa.FieldAddr)
			return !field && use.Block() == s.Block() && slices.Index(s.Block().Instrs, use) < slices.Index(s.Block().Instrs, ssa.Instruction(s))
		})
	}
	return false
}

// assignedOnce reports whether a local variable, which closures may share, keeps its first value.
func assignedOnce(addr ssa.Value) bool {
	for {
		free, ok := addr.(*ssa.FreeVar)
		if !ok {
			break
		}
		fn, outer := free.Parent(), ssa.Value(nil)
		if fn.Parent() == nil {
			return false
		}
		for instr := range Instructions(fn.Parent()) {
			if c, ok := instr.(*ssa.MakeClosure); ok && c.Fn == fn {
				outer = c.Bindings[slices.Index(fn.FreeVars, free)]
			}
		}
		if addr = outer; addr == nil {
			return false
		}
	}
	captured, stores := false, 0
	var onlyRead func(ssa.Value) bool
	onlyRead = func(v ssa.Value) bool {
		return !slices.ContainsFunc(Users(v), func(use ssa.Instruction) bool {
			switch use := use.(type) {
			case *ssa.UnOp:
				return false
			case *ssa.Store:
				stores++
				return use.Addr != addr || !Initializes(use)
			case *ssa.MakeClosure:
				captured = true
				return !onlyRead(use.Fn.(*ssa.Function).FreeVars[slices.Index(use.Bindings, v)])
			}
			return true
		})
	}
	return onlyRead(addr) && captured && stores == 1
}

// Assigned returns the local variables that code below at declares, assigns or takes the address of.
func (p *Package) Assigned(at inspector.Cursor) (vars []types.Object) {
	for id, use := range Nodes[*ast.Ident](at) {
		if v, ok := p.Info.ObjectOf(id).(*types.Var); ok && !v.IsField() && v.Parent() != p.Types.Scope() && (p.Info.Defs[id] != nil || p.changes(use)) {
			vars = append(vars, v)
		}
	}
	return vars
}

// changes reports whether the variable at use, or a part of it, is assigned there or has its address taken.
func (p *Package) changes(use inspector.Cursor) bool {
	e := use.Node().(ast.Expr)
	direct := false // whether the fields or elements of e are part of it
	if t := p.Info.TypeOf(e); t != nil {
		switch t.Underlying().(type) {
		case *types.Pointer, *types.Slice, *types.Map:
		default:
			direct = true
		}
	}
	switch n := use.Parent().Node().(type) {
	case *ast.ParenExpr:
		return p.changes(use.Parent())
	case *ast.SelectorExpr:
		if sel := p.Info.Selections[n]; sel != nil && sel.Kind() == types.MethodVal {
			_, pointer := sel.Obj().(*types.Func).Signature().Recv().Type().(*types.Pointer)
			return direct && pointer
		}
		return direct && p.changes(use.Parent())
	case *ast.IndexExpr:
		return n.X == e && direct && p.changes(use.Parent())
	case *ast.SliceExpr:
		_, array := p.Info.TypeOf(e).Underlying().(*types.Array)
		return array
	case *ast.AssignStmt:
		return slices.Contains(n.Lhs, e)
	case *ast.RangeStmt:
		return n.X != e
	case *ast.UnaryExpr:
		return n.Op == token.AND
	case *ast.IncDecStmt:
		return true
	}
	return false
}

// Mentions reports whether code below at names any of the objects.
func (p *Package) Mentions(at inspector.Cursor, objects []types.Object) bool {
	for id := range Nodes[*ast.Ident](at) {
		if slices.Contains(objects, p.Info.ObjectOf(id)) {
			return true
		}
	}
	return false
}

// Steady reports whether the local variables in e have, all through s, the values
// that they have when it locks.
func (p *Package) Steady(e ast.Expr, s *Section) bool {
	at, _ := p.Root.FindNode(e)
	for id := range Nodes[*ast.Ident](at) {
		v := p.Info.Uses[id]
		if v == nil || v.Pkg() != p.Types || v.Parent() == nil || v.Parent() == p.Types.Scope() {
			continue
		}
		if v.Pos() > s.Pos() || slices.ContainsFunc(p.Uses(v), func(use inspector.Cursor) bool {
			_, assigned := use.Parent().Node().(*ast.AssignStmt)
			return p.changes(use) && (!assigned || use.Node().Pos() > s.Pos() || Function(use) != Function(s.Lock.Stmt))
		}) {
			return false
		}
	}
	return true
}

// Function returns the innermost function around at, or the zero cursor.
func Function(at inspector.Cursor) (fn inspector.Cursor) {
	for fn := range at.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return fn
	}
	return fn
}

// IsRead reports whether the variable named at use is only read there.
func (p *Package) IsRead(use inspector.Cursor) bool {
	pair, ok := use.Parent().Node().(*ast.KeyValueExpr)
	_, plain := use.Node().(*ast.Ident)
	return !p.changes(use) && (!ok || pair.Key != use.Node() || !plain || !p.VarOf(pair.Key).IsField())
}
