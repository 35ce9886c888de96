package exposure

import (
	"go/ast"
	"go/token"
	"go/types"
)

// A builder adds one package to a graph.
type builder struct {
	*Graph
	Package
	exprs map[ast.Expr][]slot
	pad   bool // it is in the type of a blank field
}

func (b *builder) build() {
	b.exprs = map[ast.Expr][]slot{}
	for _, file := range b.Files {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				b.function(fn)
			} else {
				b.walk(decl, nil)
			}
		}
	}
}

func (b *builder) typeOf(e ast.Expr) types.Type {
	if t := b.Info.TypeOf(e); t != nil {
		return t
	}
	return invalid
}

func (b *builder) function(decl *ast.FuncDecl) {
	params, results := b.fields(decl.Type.Params), b.fields(decl.Type.Results)
	fn, ok := b.Info.Defs[decl.Name].(*types.Func)
	if first := b.firstVariant(decl); first != nil && first != fn {
		// Calls resolve to the declaration in this build, and stand for calls of this one too.
		vars, own := variables(first.Signature()), append(params, results...)
		for i := range min(len(vars), len(own)) {
			alias(b.variable(vars[i]).n, own[i].n, decl.Pos())
		}
	}
	if ok && fn.Signature().Recv() != nil {
		sig := fn.Signature()
		if named, ok := types.Unalias(deref(sig.Recv().Type())).(*types.Named); ok {
			for i := range min(sig.RecvTypeParams().Len(), named.TypeParams().Len()) {
				alias(b.node(sig.RecvTypeParams().At(i).Obj().Pos()), b.node(named.TypeParams().At(i).Obj().Pos()), decl.Pos())
			}
		}
	}
	b.walk(decl.Type, nil)
	if decl.Body != nil {
		b.walk(decl.Body, results)
		return
	}
	unseen := newSink((*search).anyPart, "can be reached by %s, which is written in assembly or linked by name", decl.Name.Name)
	for _, s := range append(params, results...) {
		b.move(slot{anyType, unseen}, s, decl.Pos())
	}
}

// firstVariant returns the function or method that decl's name resolves to.
func (b *builder) firstVariant(decl *ast.FuncDecl) *types.Func {
	obj := b.Pkg.Scope().Lookup(decl.Name.Name)
	if decl.Recv != nil && len(decl.Recv.List) > 0 {
		obj, _, _ = types.LookupFieldOrMethod(b.typeOf(decl.Recv.List[0].Type), true, b.Pkg, decl.Name.Name)
	}
	fn, _ := obj.(*types.Func)
	return fn
}

// fields returns the slots of a list of parameters or results.
func (b *builder) fields(list *ast.FieldList) (slots []slot) {
	if list == nil {
		return nil
	}
	for _, f := range list.List {
		if v, ok := b.Info.Implicits[f].(*types.Var); ok {
			slots = append(slots, b.variable(v))
		} else if len(f.Names) == 0 {
			slots = append(slots, slot{t: invalid})
		}
		for _, name := range f.Names {
			slots = append(slots, b.expr(name))
		}
	}
	return slots
}

// walk adds the code in root. Its return statements assign to results.
func (b *builder) walk(root ast.Node, results []slot) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			b.walk(n.Body, b.fields(n.Type.Results))
			return false
		case *ast.Field:
			if !b.pad && len(n.Names) == 1 && n.Names[0].Name == "_" {
				b.pad = true
				b.walk(n.Type, nil)
				b.pad = false
				return false
			}
		case *ast.Ident:
			b.instance(n)
		case *ast.CallExpr, *ast.CompositeLit, *ast.BinaryExpr:
			b.values(n.(ast.Expr))
		case *ast.TypeSpec:
			if first := b.Pkg.Scope().Lookup(n.Name.Name); first != nil && b.Info.Defs[n.Name] == nil {
				b.variants[first.Pos()] = append(b.variants[first.Pos()], b.typeOf(n.Type))
			}
		case *ast.ValueSpec:
			var names []ast.Expr
			for _, name := range n.Names {
				names = append(names, name)
			}
			b.assign(names, b.list(n.Values))
		case *ast.AssignStmt:
			if guard, ok := n.Rhs[0].(*ast.TypeAssertExpr); !ok || guard.Type != nil {
				b.assign(n.Lhs, b.list(n.Rhs))
			}
			if n.Tok == token.ADD_ASSIGN || n.Tok == token.SUB_ASSIGN {
				b.stepped(b.expr(n.Lhs[0]), n.Pos())
			}
		case *ast.IncDecStmt:
			b.assign([]ast.Expr{n.X}, []slot{{t: b.typeOf(n.X)}})
		case *ast.SelectorExpr:
			if b.Info.Uses[n.Sel] == nil {
				b.unresolved(n)
			}
		case *ast.ReturnStmt:
			for i, s := range b.list(n.Results) {
				if i < len(results) {
					b.move(results[i], s, n.Pos())
				}
			}
		case *ast.SendStmt:
			b.move(b.element(b.expr(n.Chan)), b.expr(n.Value), n.Pos())
		case *ast.RangeStmt:
			b.loop(n)
		case *ast.TypeSwitchStmt:
			b.typeSwitch(n)
		}
		return true
	})
}

// unresolved handles a name that another package declares only for another build.
// What the code does with it has no types, so it may do anything.
func (b *builder) unresolved(sel *ast.SelectorExpr) {
	if id, ok := sel.X.(*ast.Ident); ok {
		if name, ok := b.Info.Uses[id].(*types.PkgName); ok {
			if pkg := b.read[name.Imported().Path()]; pkg != nil && pkg.Scope().Lookup(sel.Sel.Name) != nil {
				obj := pkg.Scope().Lookup(sel.Sel.Name)
				s := b.slot(obj.Type(), obj.Pos())
				if fn, ok := obj.(*types.Func); ok {
					s = b.funcValue(fn, sel, fn.Type())
				}
				b.move(slot{t: invalid}, s, sel.Pos())
			}
			return
		}
	}
	if named, ok := types.Unalias(deref(b.typeOf(sel.X))).(*types.Named); ok && named.Obj().Pkg() != b.Pkg {
		b.move(slot{t: invalid}, b.expr(sel.X), sel.Pos())
	}
}

// instance records that type arguments are hidden in type parameters.
func (b *builder) instance(id *ast.Ident) {
	inst, ok := b.Info.Instances[id]
	obj := b.Info.Uses[id]
	if !ok || obj == nil || obj.Pkg() == nil {
		return
	}
	generic, ok := obj.Type().(interface{ TypeParams() *types.TypeParamList })
	for i := 0; ok && i < min(generic.TypeParams().Len(), inst.TypeArgs.Len()); i++ {
		param, arg := generic.TypeParams().At(i), inst.TypeArgs.At(i)
		dst := slot{anyType, b.node(param.Obj().Pos())}
		if !b.has(obj.Pkg()) {
			dst.n = b.typeArgument(obj, id)
		}
		src := b.slot(arg, [2]any{id, i})
		for _, leaf := range leaves(arg) {
			if p, ok := leaf.(*types.TypeParam); ok {
				connect(b.node(p.Obj().Pos()), src.n, id.Pos())
			}
		}
		b.move(dst, src, id.Pos())
	}
}

func (b *builder) assign(lhs []ast.Expr, values []slot) {
	for i, e := range lhs[:min(len(lhs), len(values))] {
		if id, ok := e.(*ast.Ident); ok && id.Name == "_" {
			continue
		}
		if index, ok := ast.Unparen(e).(*ast.IndexExpr); ok {
			b.move(b.key(b.expr(index.X)), b.expr(index.Index), e.Pos())
		}
		b.move(b.expr(e), values[i], e.Pos())
	}
}

// within returns the slot of something of type t that the container s holds.
func (b *builder) within(s slot, t types.Type) slot {
	if _, param := types.Unalias(t).(*types.TypeParam); param || !b.open(t) {
		return b.slot(t, nil)
	}
	return slot{t, s.n}
}

func (b *builder) element(s slot) slot {
	t := s.t
	if _, array := deref(t).Underlying().(*types.Array); array {
		t = deref(t)
	}
	if all := parts(t); len(all) > 0 {
		return b.within(s, all[len(all)-1])
	}
	return s // of a type parameter
}

func (b *builder) key(s slot) slot {
	if m, ok := s.t.Underlying().(*types.Map); ok {
		return b.within(s, m.Key())
	}
	if types.IsInterface(s.t) {
		return s
	}
	return slot{t: types.Typ[types.Int]}
}

func (b *builder) loop(n *ast.RangeStmt) {
	x := b.expr(n.X)
	values := []slot{b.key(x), b.element(x)}
	switch t := core(x.t).(type) {
	case *types.Chan:
		values = values[1:]
	case *types.Signature:
		values = nil
		for yield := range t.Params().Variables() {
			for _, t := range parts(yield.Type()) {
				values = append(values, b.within(x, t))
			}
		}
	}
	for i, e := range []ast.Expr{n.Key, n.Value} {
		if e != nil && i < len(values) {
			b.assign([]ast.Expr{e}, values[i:])
		}
	}
}

func (b *builder) typeSwitch(n *ast.TypeSwitchStmt) {
	assign, ok := n.Assign.(*ast.AssignStmt)
	if !ok {
		return
	}
	guard, ok := assign.Rhs[0].(*ast.TypeAssertExpr)
	for _, clause := range n.Body.List {
		if v, declared := b.Info.Implicits[clause].(*types.Var); ok && declared {
			b.nodes[v] = b.asserted(b.expr(guard.X), v.Type(), clause.Pos()).n
		}
	}
}

func (b *builder) asserted(x slot, t types.Type, at token.Pos) slot {
	if !types.IsInterface(t) {
		return b.unboxed(t)
	}
	s := b.slot(t, new(int))
	if _, param := types.Unalias(t).(*types.TypeParam); !param {
		s.n.filter = filterFor(t)
	}
	connect(x.n, s.n, at)
	return s
}

// list returns the slots of expressions, which may be one call with several results.
func (b *builder) list(exprs []ast.Expr) (slots []slot) {
	for _, e := range exprs {
		slots = append(slots, b.values(e)...)
	}
	return slots
}

func (b *builder) expr(e ast.Expr) slot {
	if all := b.values(e); len(all) > 0 {
		return all[0]
	}
	return slot{t: invalid}
}

// values adds e to the graph, once, and returns the slots of its values.
func (b *builder) values(e ast.Expr) []slot {
	e = ast.Unparen(e)
	slots, ok := b.exprs[e]
	if ok {
		return slots
	}
	if call, ok := e.(*ast.CallExpr); ok {
		slots = b.call(call)
	} else {
		slots = []slot{b.single(e)}
	}
	b.exprs[e] = slots
	return slots
}

func (b *builder) single(e ast.Expr) slot {
	t := b.typeOf(e)
	if commaOK, ok := t.(*types.Tuple); ok && commaOK.Len() > 0 {
		t = commaOK.At(0).Type()
	}
	switch e := e.(type) {
	case *ast.Ident:
		obj := b.Info.ObjectOf(e)
		if obj == nil { // declared again for another build
			obj = b.Pkg.Scope().Lookup(e.Name)
		}
		switch obj := obj.(type) {
		case *types.Var:
			return b.variable(obj)
		case *types.Func:
			return b.funcValue(obj, e, t)
		}
	case *ast.SelectorExpr:
		if fn, ok := b.Info.Uses[e.Sel].(*types.Func); ok {
			return b.funcValue(fn, e, t)
		}
		if b.Info.Uses[e.Sel] != nil {
			return b.expr(e.Sel)
		}
	case *ast.IndexExpr:
		return b.within(b.expr(e.X), t)
	case *ast.IndexListExpr:
		return b.within(b.expr(e.X), t)
	case *ast.SliceExpr:
		return b.within(b.expr(e.X), t)
	case *ast.StarExpr:
		return b.within(b.expr(e.X), t)
	case *ast.UnaryExpr:
		return b.within(b.expr(e.X), t)
	case *ast.TypeAssertExpr:
		return b.asserted(b.expr(e.X), t, e.Pos())
	case *ast.BinaryExpr:
		if e.Op == token.ADD || e.Op == token.SUB {
			b.stepped(b.expr(e.X), e.Pos())
			b.stepped(b.expr(e.Y), e.Pos())
		}
	case *ast.FuncLit:
		s := b.slot(t, e)
		b.bind(s, b.fields(e.Type.Params), b.fields(e.Type.Results), e.Pos())
		return s
	case *ast.CompositeLit:
		s := b.slot(t, e)
		b.literal(s, e)
		return s
	}
	return b.slot(t, e)
}

func (b *builder) literal(s slot, lit *ast.CompositeLit) {
	s.t = deref(s.t) // where &T is left out
	st, isStruct := s.t.Underlying().(*types.Struct)
	for i, e := range lit.Elts {
		dst := b.element(s)
		pair, keyed := e.(*ast.KeyValueExpr)
		switch {
		case keyed && isStruct:
			dst, e = b.expr(pair.Key), pair.Value
		case keyed:
			b.move(b.key(s), b.expr(pair.Key), e.Pos())
			e = pair.Value
		case isStruct && i < st.NumFields():
			dst = b.variable(st.Field(i))
		}
		b.move(dst, b.expr(e), e.Pos())
	}
}

// stepped records arithmetic on s, which matters if it is an address.
func (b *builder) stepped(s slot, at token.Pos) {
	if isRaw(s.t) {
		connect(s.n, newSink((*search).pointee, "is reached by unsafe pointer arithmetic"), at)
	}
}
