package rewrite

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// A flow follows a slice or array through the variables, fields and parameters
// that hold it, and changes its element type to a wrapper in all of them.
type flow struct {
	*Code
	w    *wrapper
	ch   *Change
	seen map[token.Pos]bool
	err  error

	bases, unread map[ast.Node]string // see basePointers
	spelled       []site              // where the element type is written
}

func (f *flow) refuse(at ast.Node, why string) {
	if f.err == nil {
		f.err = fmt.Errorf("%s (%s)", why, f.where(at.Pos()))
	}
}

// join changes v's type, and all that is assigned to it or done with it.
func (f *flow) join(v *types.Var) {
	if f.seen[v.Pos()] || v.Name() == "_" {
		return
	}
	f.seen[v.Pos()] = true
	decl, ok := f.declaration(v)
	if !ok {
		f.err = fmt.Errorf("it is stored in %s, in another package", v.Name())
		return
	}
	if err := cmp.Or(f.checkVariable(v, decl), f.checkExported(v)); err != nil {
		f.err = err
		return
	}
	if v.IsField() && v.Exported() {
		f.refuse(decl.Node(), v.Name()+" is an exported field, so encoders and other packages see its type")
	}
	if v.IsField() || v.Parent() == v.Pkg().Scope() {
		f.ch.Names = append(f.ch.Names, v.Name())
	}
	switch n := decl.Parent().Node().(type) {
	case *ast.Field:
		f.declared(decl.parent(), n.Names, n.Type)
		if v.IsField() {
			f.enclosing(decl)
		} else {
			f.parameter(decl, v)
		}
	case *ast.ValueSpec:
		f.declared(decl.parent(), n.Names, n.Type)
		f.paired(decl, identExprs(n.Names), n.Values, f.source)
	default:
		f.use(decl)
	}
	for s := range f.uses(v) {
		f.use(s)
	}
}

func (f *flow) declared(s site, names []*ast.Ident, t ast.Expr) {
	if t == nil {
		return
	}
	f.retype(s.child(t))
	for _, name := range names {
		if v, ok := s.Info.Defs[name].(*types.Var); ok {
			f.join(v)
		}
	}
}

// enclosing checks the struct that has the field declared at s.
func (f *flow) enclosing(s site) {
	for cur := range s.Enclosing((*ast.StructType)(nil)) {
		d, err := f.findStruct(s.typeOf(cur.Node().(ast.Expr)))
		if err != nil {
			f.err = err
			return
		}
		for lit := range f.all((*ast.CompositeLit)(nil)) {
			n, i := lit.Node().(*ast.CompositeLit), d.Index(s.Node().(*ast.Ident).Name)
			if i >= 0 && i < len(n.Elts) && d.is(deref(lit.typeOf(n))) {
				if _, keyed := n.Elts[i].(*ast.KeyValueExpr); !keyed {
					f.source(lit.child(n.Elts[i]))
				}
			}
		}
		return
	}
}

// parameter follows the arguments that are passed for v, which is declared at s.
func (f *flow) parameter(s site, v *types.Var) {
	fn := s.parent().parent().parent().parent() // past the Field, its list and the FuncType
	callees := []site{fn}
	var sig *types.Signature
	switch n := fn.Node().(type) {
	case *ast.FuncLit:
		sig, _ = s.typeOf(n).(*types.Signature)
	case *ast.FuncDecl:
		f.ch.Names = append(f.ch.Names, n.Name.Name)
		if n.Body == nil {
			f.refuse(n, "it is passed to "+n.Name.Name+", which is written in assembly or linked by name")
		} else if fn.hasVariants(n) {
			f.refuse(n, "it is passed to "+n.Name.Name+", which has another declaration for another system or build tag")
		} else if n.Recv != nil {
			f.err = cmp.Or(f.err, f.checkMethod(n))
		}
		if obj, ok := s.Info.Defs[n.Name].(*types.Func); ok && (!obj.Exported() || s.Pkg.Name() == "main") {
			sig, callees = obj.Signature(), slices.Collect(f.uses(obj))
		}
	}
	i := -1
	if sig != nil {
		i = slices.IndexFunc(slices.Collect(sig.Params().Variables()), func(p *types.Var) bool { return p.Pos() == v.Pos() })
	}
	if i < 0 {
		f.refuse(s.Node(), "it is a result, or a parameter of an exported function")
		return
	}
	for _, callee := range callees {
		if call, ok := callee.Parent().Node().(*ast.CallExpr); ok && call.Fun == callee.Node() && i < len(call.Args) {
			f.source(callee.parent().child(call.Args[i]))
		} else {
			f.refuse(callee.Node(), "a function that takes it is used as a value")
		}
	}
}

// retype changes the type expression at s.
func (f *flow) retype(s site) {
	switch n := s.Node().(type) {
	case *ast.StarExpr:
		f.retype(s.child(n.X))
	case *ast.ArrayType:
		f.spelled = append(f.spelled, s.child(n.Elt))
		f.ch.replace(n.Elt.Pos(), n.Elt.End(), f.w.name)
	default:
		f.refuse(n, "its type is not written as a slice or array")
	}
}

// source changes the expression at s, whose value goes into a holder.
func (f *flow) source(s site) {
	switch n := s.Node().(type) {
	case *ast.ParenExpr, *ast.SliceExpr, *ast.StarExpr, *ast.UnaryExpr:
		operand, _ := s.FirstChild()
		f.source(site{s.Unit, operand})
		return
	case *ast.SelectorExpr:
		f.source(s.child(n.Sel))
		return
	case *ast.Ident:
		if v, ok := s.Info.ObjectOf(n).(*types.Var); ok {
			f.join(v)
		}
		return // or it is nil or _
	case *ast.CompositeLit:
		if n.Type != nil {
			f.retype(s.child(n.Type))
			f.literal(n)
			return
		}
	case *ast.CallExpr:
		switch s.builtin(n) {
		case "make", "new":
			f.retype(s.child(n.Args[0]))
			return
		case "append":
			f.source(s.child(n.Args[0]))
			return
		}
	}
	f.refuse(s.Node(), "it is shared with something other than a variable, a field or a new slice")
}

func (f *flow) literal(lit *ast.CompositeLit) {
	for _, e := range lit.Elts {
		if pair, ok := e.(*ast.KeyValueExpr); ok {
			e = pair.Value
		}
		if inner, ok := e.(*ast.CompositeLit); ok && inner.Type == nil {
			f.refuse(e, "a literal omits the type of its elements")
		}
		f.w.wrap(f.ch, e)
	}
}

// paired calls visit on the expression of others that goes with s, one of these.
func (f *flow) paired(s site, these, others []ast.Expr, visit func(site)) {
	i := slices.Index(these, s.Node().(ast.Expr))
	switch {
	case len(others) == len(these) && i >= 0:
		visit(s.parent().child(others[i]))
	case len(others) > 0:
		f.refuse(s.Node(), "it is one of a function's results")
	}
}

func identExprs(ids []*ast.Ident) []ast.Expr {
	var exprs []ast.Expr
	for _, id := range ids {
		exprs = append(exprs, id)
	}
	return exprs
}

// use changes what is done with the slice or array at s.
func (f *flow) use(s site) {
	e := s.Node().(ast.Expr)
	switch n := s.Parent().Node().(type) {
	case *ast.ParenExpr, *ast.SliceExpr, *ast.StarExpr, *ast.UnaryExpr:
		f.use(s.parent())
	case *ast.IndexExpr:
		f.element(s.parent())
	case *ast.RangeStmt:
		f.loop(s, n)
	case *ast.CallExpr:
		f.argument(s, n)
	case *ast.BinaryExpr:
		f.source(s.parent().child(n.X))
		f.source(s.parent().child(n.Y))
	case *ast.AssignStmt:
		if slices.Contains(n.Lhs, e) {
			f.paired(s, n.Lhs, n.Rhs, f.source)
		} else {
			f.paired(s, n.Rhs, n.Lhs, f.source)
		}
	case *ast.ValueSpec:
		f.paired(s, n.Values, identExprs(n.Names), f.source)
	case *ast.KeyValueExpr:
		if _, ok := deref(s.typeOf(s.Parent().Parent().Node().(ast.Expr))).Underlying().(*types.Struct); !ok {
			f.refuse(e, "it is stored in a map or slice")
			return
		}
		f.source(s.parent().child(n.Key))
		f.source(s.parent().child(n.Value))
	case *ast.CompositeLit:
		if st, ok := deref(s.typeOf(n)).Underlying().(*types.Struct); ok && len(n.Elts) == st.NumFields() {
			f.join(st.Field(slices.Index(n.Elts, e)))
			return
		}
		f.refuse(e, "it is stored in a slice")
	default:
		f.refuse(e, "the whole slice or array is returned or sent")
	}
}

// element changes the index expression at s.
func (f *flow) element(s site) {
	if f.unread[s.Node()] != "" && f.Program != nil {
		f.bases, _ = (&Code{Units: f.Program()}).basePointers()
		f.unread = nil // only the standard library is left, and it keeps to the one element
	}
	if use := cmp.Or(f.bases[s.Node()], f.unread[s.Node()]); use != "" {
		f.refuse(s.Node(), "an element's address goes to "+use+", which may use it to reach the other elements")
	}
	f.w.unwrap(f.ch, s)
}

func (f *flow) loop(s site, n *ast.RangeStmt) {
	value, _ := n.Value.(*ast.Ident)
	switch {
	case n.X == s.Node() && (n.Value == nil || value != nil && value.Name == "_"):
	case n.X == s.Node() && value != nil && s.Info.Defs[value] != nil:
		for use := range f.uses(s.Info.Defs[value]) {
			f.w.unwrap(f.ch, use)
		}
	default:
		f.refuse(n, "a range statement assigns it, or its elements")
	}
}

func (f *flow) argument(s site, call *ast.CallExpr) {
	i := slices.Index(call.Args, s.Node().(ast.Expr))
	switch name := s.builtin(call); {
	case name == "len" || name == "cap" || name == "clear":
		return
	case name == "copy" || name == "append" && call.Ellipsis.IsValid():
		f.source(s.parent().child(call.Args[0]))
		f.source(s.parent().child(call.Args[1]))
		if name == "append" {
			f.use(s.parent())
		}
		return
	case name == "append" && i == 0:
		for _, arg := range call.Args[1:] {
			f.w.wrap(f.ch, arg)
		}
		f.use(s.parent())
		return
	}
	sig, _ := s.typeOf(call.Fun).(*types.Signature)
	_, literal := call.Fun.(*ast.FuncLit)
	if fn := typeutil.StaticCallee(s.Info, call); literal || fn != nil && fn.Pkg() == s.Pkg {
		if sig != nil && i >= 0 && i < sig.Params().Len() && !sig.Variadic() {
			f.join(sig.Params().At(i))
			return
		}
	}
	f.refuse(call, "it is passed to "+types.ExprString(call.Fun))
}
