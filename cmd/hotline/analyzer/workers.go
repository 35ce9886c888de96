package analyzer

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
)

// maxDepth is how many calls deep the search follows a goroutine.
const maxDepth = 3

// checkWorkers reports goroutines, started in a loop, that each keep writing
// their own small element of one slice or array.
func (c *checker) checkWorkers() {
	reported := map[*types.Var]bool{}
	for cur := range c.root.Preorder((*ast.GoStmt)(nil), (*ast.CallExpr)(nil)) {
		if spawned(cur.Node()) == nil {
			continue
		}
		for around := range cur.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
			if counter := c.counter(around.Node()); counter != nil {
				w := &workers{checker: c, loop: around.Node(), reported: reported, roles: map[types.Object]role{counter: {index: true}}}
				w.start(cur.Node())
			}
			break
		}
	}
}

// spawned returns the call that n runs on a new goroutine: n is a go statement,
// or a call like WaitGroup.Go or errgroup's.
func spawned(n ast.Node) *ast.CallExpr {
	switch n := n.(type) {
	case *ast.GoStmt:
		return n.Call
	case *ast.CallExpr:
		if sel, ok := n.Fun.(*ast.SelectorExpr); ok && sel.Sel.Name == "Go" && len(n.Args) == 1 {
			return &ast.CallExpr{Fun: n.Args[0]}
		}
	}
	return nil
}

// counter returns the variable that counts a loop's iterations.
func (c *checker) counter(loop ast.Node) types.Object {
	var e ast.Expr
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		if t := c.typeOf(loop.X); isWord(t) || rewrite.ElementOf(t) != nil {
			e = loop.Key
		}
	case *ast.ForStmt:
		if step, ok := loop.Post.(*ast.IncDecStmt); ok {
			e = step.X
		}
	}
	if id, ok := e.(*ast.Ident); ok {
		return c.TypesInfo.ObjectOf(id)
	}
	return nil
}

// A role is what a variable means to a worker.
type role struct {
	index   bool       // it is the worker's number
	shared  *types.Var // it is this variable, which all workers share
	element *types.Var // it points into the worker's own element of this variable
}

// workers follows the goroutines that one loop starts.
type workers struct {
	*checker
	loop     ast.Node
	roles    map[types.Object]role
	reported map[*types.Var]bool
}

func (w *workers) start(spawn ast.Node) {
	ast.Inspect(w.loop, func(n ast.Node) bool {
		if assign, ok := n.(*ast.AssignStmt); ok && n.End() <= spawn.Pos() {
			w.define(assign)
		}
		return true
	})
	w.call(spawned(spawn), false, 0)
}

func (w *workers) define(assign *ast.AssignStmt) {
	if assign.Tok != token.DEFINE || len(assign.Lhs) != len(assign.Rhs) {
		return
	}
	for i, lhs := range assign.Lhs {
		obj := w.TypesInfo.Defs[lhs.(*ast.Ident)]
		if r := w.roleOf(assign.Rhs[i]); obj != nil && r != (role{}) {
			w.roles[obj] = r
		}
	}
}

// roleOf returns the role that a variable takes on when it is given e.
func (w *workers) roleOf(e ast.Expr) role {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, ok := w.TypesInfo.Uses[e].(*types.Var)
		if r, known := w.roles[v]; known || !ok {
			return r
		}
		if v.Parent() == w.Pkg.Scope() || v.Pos() < w.loop.Pos() && v.Parent() != nil && v.Parent().Contains(w.loop.Pos()) {
			return role{shared: v}
		}
	case *ast.SelectorExpr:
		if field, ok := w.TypesInfo.Uses[e.Sel].(*types.Var); ok && w.roleOf(e.X).shared != nil {
			return role{shared: field}
		}
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return w.address(e.X)
		}
	case *ast.CallExpr:
		if w.TypesInfo.Types[e.Fun].IsType() && w.roleOf(e.Args[0]).index {
			return role{index: true}
		}
	}
	return role{}
}

func (w *workers) address(e ast.Expr) role {
	if holder := w.elementOf(e); holder != nil {
		return role{element: holder}
	}
	return role{shared: w.roleOf(e).shared}
}

// elementOf returns the slice or array, if e is memory inside the worker's own element.
func (w *workers) elementOf(e ast.Expr) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return w.roleOf(e.X).element
	case *ast.SelectorExpr:
		if isPointer(w.typeOf(e.X)) {
			return w.roleOf(e.X).element
		}
		if sel := w.TypesInfo.Selections[e]; sel != nil && !sel.Indirect() {
			return w.elementOf(e.X)
		}
	case *ast.IndexExpr:
		t := w.typeOf(e.X)
		if holder := w.roleOf(e.X).shared; holder != nil && w.roleOf(e.Index).index && rewrite.ElementOf(t) != nil {
			return holder
		}
		if _, array := t.Underlying().(*types.Array); array {
			return w.elementOf(e.X)
		}
	}
	return nil
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

// receiver returns the role of the receiver in a call of a pointer method.
func (w *workers) receiver(call *ast.CallExpr) role {
	sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if !ok || w.TypesInfo.Selections[sel] == nil {
		return role{}
	}
	if isPointer(w.typeOf(sel.X)) {
		return w.roleOf(sel.X)
	}
	r := w.address(sel.X)
	if w.TypesInfo.Selections[sel].Indirect() {
		r.element = nil
	}
	return r
}

// call follows a call. It is hot if it is made in a tight loop.
func (w *workers) call(call *ast.CallExpr, hot bool, depth int) {
	var body *ast.BlockStmt
	var sig *types.Signature
	if lit, ok := ast.Unparen(call.Fun).(*ast.FuncLit); ok {
		body, sig = lit.Body, w.typeOf(lit).(*types.Signature)
	} else if fn := typeutil.StaticCallee(w.TypesInfo, call); fn != nil {
		if hot && writesAtomically(fn) {
			target := w.receiver(call)
			if fn.Signature().Recv() == nil {
				target = w.roleOf(call.Args[0])
			}
			w.written(call, target.element)
		}
		if decl := w.declOf(fn); decl != nil {
			body, sig = decl.Body, fn.Origin().Signature()
		}
	}
	if body == nil || depth > maxDepth {
		return
	}
	if recv := sig.Recv(); recv != nil {
		r := w.receiver(call)
		if !isPointer(recv.Type()) {
			r.element = nil // the method has a copy
		}
		w.roles[recv] = r
	}
	for i, arg := range call.Args[:min(len(call.Args), sig.Params().Len())] {
		w.roles[sig.Params().At(i)] = w.roleOf(arg)
	}
	w.walk(body, hot, depth)
}

func writesAtomically(fn *types.Func) bool {
	if fn.Pkg() == nil {
		return false
	}
	return fn.Pkg().Path() == "sync/atomic" && !strings.HasPrefix(fn.Name(), "Load") || isLocking(fn)
}

func isLocking(fn *types.Func) bool {
	return fn.Pkg().Path() == "sync" && slices.Contains([]string{"Lock", "Unlock", "RLock", "RUnlock"}, fn.Name())
}

func (w *workers) walk(root ast.Node, hot bool, depth int) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false
		case *ast.ForStmt:
			if n.Post != nil {
				w.walk(n.Post, false, depth)
			}
			w.walk(n.Body, w.tight(n, n.Body), depth)
			return false
		case *ast.RangeStmt:
			w.walk(n.Body, w.tight(n, n.Body), depth)
			return false
		case *ast.IfStmt:
			if hot && leaves(n.Body) { // it runs once
				return false
			}
		case *ast.AssignStmt:
			w.define(n)
			for _, lhs := range n.Lhs {
				w.assigned(lhs, hot && n.Tok != token.DEFINE)
			}
		case *ast.IncDecStmt:
			w.assigned(n.X, hot)
		case *ast.CallExpr:
			w.call(n, hot, depth+1)
		}
		return true
	})
}

func (w *workers) assigned(lhs ast.Expr, hot bool) {
	if id, ok := lhs.(*ast.Ident); ok && w.TypesInfo.Uses[id] != nil {
		w.roles[w.TypesInfo.Uses[id]] = role{}
	} else if hot {
		w.written(lhs, w.elementOf(lhs))
	}
}

func (w *workers) written(at ast.Expr, holder *types.Var) {
	if holder == nil || w.reported[holder] {
		return
	}
	elem := rewrite.ElementOf(holder.Type())
	if elem == nil || !layout.Sized(elem) {
		return
	}
	size := w.TypesSizes.Sizeof(elem)
	if size == 0 || size >= smallLine {
		return
	}
	w.reported[holder] = true
	subject := holder.Name()
	if s := w.structOf(elem); s != nil {
		subject = s.name
	}
	fix := w.suggest(subject, func(code *rewrite.Code) ([]*rewrite.Change, error) { return code.Elements(holder) })
	w.report("perworker", at, fix,
		"each goroutine writes its own element of %s in a tight loop, but elements of %d bytes share cache lines; work in a local variable and store it once, or pad the elements",
		holder.Name(), size)
}
