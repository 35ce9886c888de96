package exposure

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// call adds a call or a conversion, and returns the slots of its results.
func (b *builder) call(call *ast.CallExpr) []slot {
	args, at := b.list(call.Args), call.Pos()
	if b.Info.Types[call.Fun].IsType() && len(args) == 1 {
		return []slot{b.convert(args[0], b.slot(b.typeOf(call.Fun), call), at)}
	}
	callee := typeutil.Callee(b.Info, call)
	if builtin, ok := callee.(*types.Builtin); ok && b.typeOf(call) != invalid {
		return []slot{b.builtin(builtin.Name(), call, args)}
	}
	sig, ok := core(b.typeOf(call.Fun)).(*types.Signature)
	if !ok {
		for _, arg := range args {
			b.move(slot{t: invalid}, arg, at)
		}
		return []slot{{t: invalid}}
	}

	var slots []slot
	fn, declared := callee.(*types.Func)
	if declared {
		slots = b.signature(fn, call.Fun, sig)
	} else {
		f := b.expr(call.Fun)
		for _, v := range variables(sig) {
			s := b.within(f, v.Type())
			if len(slots) >= sig.Params().Len() {
				s = b.narrowed(s.n, s.t, at)
			}
			slots = append(slots, s)
		}
	}
	n := sig.Params().Len()
	for i, arg := range args {
		switch {
		case sig.Variadic() && i >= n-1 && !call.Ellipsis.IsValid():
			dst := b.element(slots[n-1])
			if declared && b.prints(fn) && len(call.Args) == len(args) {
				dst.n = b.printed(fn, call, i-(n-1))
			}
			b.move(dst, arg, call.Args[min(i, len(call.Args)-1)].Pos())
		case i < n:
			b.move(slots[i], arg, at)
		}
	}
	return slots[n:]
}

// signature returns the slots of the parameters and results of fn, which the
// expression e names and which has the signature sig there.
func (b *builder) signature(fn *types.Func, e ast.Expr, sig *types.Signature) []slot {
	var receiver slot
	if sel, ok := ast.Unparen(e).(*ast.SelectorExpr); ok && b.Info.Selections[sel] != nil {
		receiver = b.receiver(sel)
	}
	vars := variables(sig)
	// In a method expression the receiver is the first parameter.
	shift := sig.Params().Len() - fn.Signature().Params().Len()
	if fn.Pkg() != nil && !b.has(fn.Pkg()) && (!isDynamic(fn) || isReflect(fn.Signature().Recv().Type()) || fn.Pkg().Path() == "testing") {
		return b.outsideCall(fn, receiver, sig, e)
	}
	if isDynamic(fn) {
		b.linkMethod(fn, e.Pos())
	} else if receiver.n != nil {
		alias(receiver.n, b.variable(fn.Signature().Recv()).n, e.Pos())
	}
	var slots []slot
	for i, v := range vars {
		switch {
		case i < shift && isDynamic(fn):
			slots = append(slots, b.slot(v.Type(), e))
		case i < shift:
			slots = append(slots, slot{v.Type(), b.variable(fn.Signature().Recv()).n})
		case isDynamic(fn) && i < sig.Params().Len():
			slots = append(slots, b.dynamic(fn, i-shift, v.Type()))
		case isDynamic(fn):
			slots = append(slots, b.narrowed(b.dynamic(fn, i-shift, v.Type()).n, v.Type(), e.Pos()))
		default:
			slots = append(slots, b.variable(v))
		}
	}
	return slots
}

// receiver returns the slot of a method's receiver, which may be an embedded field.
func (b *builder) receiver(sel *ast.SelectorExpr) slot {
	s, path := b.expr(sel.X), b.Info.Selections[sel].Index()
	for _, i := range path[:len(path)-1] {
		if st, ok := deref(s.t).Underlying().(*types.Struct); ok {
			s = b.variable(st.Field(i))
		}
	}
	return s
}

// funcValue returns the slot of a function or method that is not called at once.
func (b *builder) funcValue(fn *types.Func, e ast.Expr, t types.Type) slot {
	s := b.slot(t, e)
	if sig, ok := t.(*types.Signature); ok {
		slots, n := b.signature(fn, e, sig), sig.Params().Len()
		b.bind(s, slots[:n], slots[n:], e.Pos())
	}
	return s
}

// bind joins the function value f to the parameters and results of its code.
func (g *Graph) bind(f slot, params, results []slot, at token.Pos) {
	for _, p := range params {
		if p.n != nil {
			g.move(p, slot{p.t, f.n}, at)
		}
	}
	for _, r := range results {
		if r.n != nil {
			g.move(slot{r.t, f.n}, r, at)
		}
	}
}

func isDynamic(fn *types.Func) bool {
	recv := fn.Signature().Recv()
	return recv != nil && types.IsInterface(recv.Type())
}

// dynamic returns the slot for parameter or result i of any method like fn that
// is called through an interface.
func (g *Graph) dynamic(fn *types.Func, i int, t types.Type) slot {
	if !g.open(t) {
		return slot{t: t}
	}
	sig := fn.Signature()
	key := fmt.Sprintf("method %s %d %d %d", fn.Id(), sig.Params().Len(), sig.Results().Len(), i)
	if g.nodes[key] == nil && g.beyond.Mention != nil && (fn.Exported() || g.beyond.Mention(fn.Name()) != "") && (i < sig.Params().Len() || len(parts(t)) > 0) {
		connect(g.node(key), newSink((*search).anyPart, "is passed through an interface to a method %s, whose code may be elsewhere", fn.Name()), token.NoPos)
	}
	return slot{t, g.node(key)}
}

// linkMethods lets calls through interfaces reach the methods of t.
func (g *Graph) linkMethods(t types.Type, at token.Pos) {
	if t = types.Unalias(deref(t)); g.linked[t] {
		return
	}
	g.linked[t] = true
	for _, sel := range typeutil.IntuitiveMethodSet(t, &g.methods) {
		fn := sel.Obj().(*types.Func)
		if g.linkMethod(fn, at); !isDynamic(fn) && g.open(fn.Signature().Recv().Type()) {
			recv := g.variable(fn.Signature().Recv())
			alias(recv.n, g.unboxed(t).n, at)
			alias(recv.n, g.unboxed(types.NewPointer(t)).n, at)
		}
	}
}

// linkMethod lets calls through interfaces reach fn. If fn belongs to an interface
// that is declared outside the graph, the code there may both call and implement it.
func (g *Graph) linkMethod(fn *types.Func, at token.Pos) {
	if g.linked[fn] || fn.Pkg() == nil || isDynamic(fn) && g.has(fn.Pkg()) || fn.Pkg().Path() == "reflect" {
		return
	}
	g.linked[fn] = true
	for i, v := range variables(fn.Signature()) {
		own, shared := g.variable(v), g.dynamic(fn, i, v.Type())
		switch {
		case own.n == nil:
		case isDynamic(fn):
			alias(own.n, shared.n, token.NoPos)
		case i < fn.Signature().Params().Len():
			g.move(own, shared, token.NoPos)
		default:
			g.move(shared, own, at)
		}
	}
}

func (b *builder) convert(src, dst slot, at token.Pos) slot {
	_, fromPointer := src.t.Underlying().(*types.Pointer)
	_, toPointer := dst.t.Underlying().(*types.Pointer)
	switch {
	case fromPointer && isRaw(dst.t):
		b.boxes = append(b.boxes, &box{slot: src, raw: true, to: edge{dst.n, at}})
	case toPointer && isRaw(src.t):
		misread := func(s *search, v value) bool { return s.misread(v, dst.t) }
		connect(src.n, newSink(misread, "is read as another type, through unsafe.Pointer"), at)
		connect(src.n, dst.n, at)
	default:
		b.move(dst, src, at)
	}
	return dst
}

func (b *builder) builtin(name string, call *ast.CallExpr, args []slot) slot {
	result, at := b.slot(b.typeOf(call), call), call.Pos()
	switch name {
	case "append":
		b.move(result, args[0], at)
		for _, arg := range args[1:] {
			if call.Ellipsis.IsValid() {
				arg = b.element(arg)
			}
			b.move(b.element(result), arg, at)
		}
	case "copy":
		b.move(b.element(args[0]), b.element(args[1]), at)
	case "new", "Slice", "SliceData":
		alias(result.n, args[0].n, at)
	case "panic":
		b.move(slot{anyType, b.node("panic")}, args[0], at)
		b.move(slot{anyType, newSink(printedBy("%v"), "is given to panic, and may be printed")}, args[0], at)
	case "recover":
		connect(b.node("panic"), result.n, at)
	case "Add":
		b.stepped(args[0], at)
		connect(args[0].n, result.n, at)
	case "Sizeof":
		// A pad's length follows the size, and a test that minds the size is run.
		if tested := b.beyond.Mention == nil && strings.HasSuffix(b.fset.File(at).Name(), "_test.go"); !b.pad && !tested && (args[0].n == nil || isParam(args[0].t) || isArray(args[0].t)) {
			b.move(slot{anyType, newSink((*search).size, "has its size taken by unsafe.Sizeof")}, args[0], at)
		}
	}
	return result
}

// core returns the underlying type of t, or of the one type that its constraint allows.
func core(t types.Type) types.Type {
	constraint, ok := t.Underlying().(*types.Interface)
	if !ok || constraint.IsMethodSet() || constraint.NumEmbeddeds() != 1 {
		return t.Underlying()
	}
	if union, ok := constraint.EmbeddedType(0).(*types.Union); ok {
		return core(union.Term(0).Type())
	}
	return core(constraint.EmbeddedType(0))
}

func isParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

func isArray(t types.Type) bool {
	_, ok := t.Underlying().(*types.Array)
	return ok
}
