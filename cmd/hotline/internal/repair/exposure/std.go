package exposure

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// What the standard library does with a value of any type. A package that is not
// listed may do anything with it.
var (
	// passing packages hand a value back only from the call that was given it.
	passing = strings.Fields("cmp iter maps slices sort")
	// keeping packages may hand it back later.
	keeping = strings.Fields("container/heap container/list container/ring context errors expvar runtime sync sync/atomic unique weak")
	// blind packages skip blank and unexported fields. Package testing prints
	// them, but only in a test's log.
	blind = strings.Fields("encoding/gob encoding/json encoding/xml testing")
	// printing packages format it as fmt does.
	printing = strings.Fields("fmt log")

	// blindReflection is the part of package reflect that tells nothing of a struct's fields.
	blindReflection = strings.Fields(`Addr ArrayOf Bool Bytes CanAddr CanInterface CanSet Cap Comparable DeepEqual Elem Equal Float
		Implements In Index Indirect Int Interface IsNil IsValid IsZero Key Kind Len MapIndex MapKeys MapRange Name New Next
		NumIn NumMethod NumOut Out PkgPath PointerTo PtrTo SliceOf Swapper Type TypeFor TypeOf Uint Value ValueOf Zero`)

	standardRoots = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed encoding
		errors expvar flag fmt go hash html image index io iter log maps math mime net os path plugin reflect regexp runtime
		slices sort strconv strings structs sync syscall testing text time unicode unique weak`)
)

// containers matches the packages of hotline's library that store values of any
// type. They read its size, but only to place it, so they work with any layout.
var containers = regexp.MustCompile(`^github\.com/hotline-go/hotline/(cacheline|percpu|pool|ring|shardmap|internal/.*)$`)

// inContainer reports whether pos is in one of those packages, unless the change is to them.
func (g *Graph) inContainer(pos token.Pos) bool {
	return !containers.MatchString(g.packages[0].Pkg.Path()) && slices.ContainsFunc(g.packages, func(p Package) bool {
		return containers.MatchString(p.Pkg.Path()) && slices.ContainsFunc(p.Files, func(f *ast.File) bool { return f.FileStart <= pos && pos < f.FileEnd })
	})
}

// outside returns the slot of a variable of type t in a package that was not read.
func (g *Graph) outside(pkg *types.Package, t types.Type, name string, at token.Pos) slot {
	path := pkg.Path()
	root, _, _ := strings.Cut(path, "/")
	standard := slices.Contains(standardRoots, root)
	// What the standard library takes as an interface with methods, it uses by those methods.
	byMethods := !slices.ContainsFunc(leaves(t), func(leaf types.Type) bool { return filterFor(leaf) == nil })
	switch {
	case !g.open(t):
		return slot{t: t}
	case slices.Contains(blind, path) || !standard && g.beyond.OnlyTests:
		return slot{t, newSink(func(*search, value) bool { return false }, "")}
	case !standard:
		return slot{t, newSink((*search).anyPart, "goes to %s, whose code is not analyzed here", name)}
	case byMethods || slices.Contains(keeping, path) || slices.Contains(passing, path):
		n := &node{filter: filterFor(t)}
		alias(n, g.node("kept by "+path), at)
		return slot{t, n}
	case slices.Contains(printing, path):
		return slot{t, newSink(printedBy(""), "is printed by %s", name)}
	case path == "log/slog":
		return slot{t, newSink(printedBy("%v"), "is printed by %s", name)}
	case path == "encoding/binary":
		return slot{t, newSink((*search).anyPart, "is read or written by encoding/binary")}
	}
	return slot{t, newSink((*search).anyPart, "goes to %s, which may depend on its fields", name)}
}

// outsideCall returns the slots of the parameters and results of a function in a
// package that was not read.
func (b *builder) outsideCall(fn *types.Func, receiver slot, sig *types.Signature, e ast.Expr) (slots []slot) {
	path, name, at := fn.Pkg().Path(), qualified(fn), e.Pos()
	through := new(node)
	for i, v := range variables(sig) {
		s, param := slot{t: v.Type()}, i < sig.Params().Len()
		switch {
		case !b.open(s.t):
		case path == "reflect" && (!param || slices.Contains(blindReflection, fn.Name())):
			s.n = through
		case slices.Contains(passing, path) || path == "sync/atomic" && fn.Signature().Recv() == nil:
			s.n = through
		default:
			s = b.outside(fn.Pkg(), s.t, name, at)
		}
		slots = append(slots, s)
	}
	if path != "reflect" {
		if receiver.n != nil {
			alias(receiver.n, b.outside(fn.Pkg(), receiver.t, name, at).n, at)
		}
		return slots
	}
	through.reflect = !slices.Contains([]string{"Type", "TypeFor", "TypeOf", "ValueOf"}, fn.Name())
	connect(receiver.n, through, at)
	for n := range ast.Preorder(e) {
		if id, ok := n.(*ast.Ident); ok && id.Name == "TypeFor" && fn.Name() == id.Name {
			connect(b.node(id), through, at)
		}
	}
	switch name := fn.Name(); {
	case name == "String":
		connect(receiver.n, newSink(printedBy("%T"), "has its type printed by reflect"), at)
	case name == "Size":
		connect(receiver.n, newSink((*search).size, "has its size taken by reflect"), at)
	case name != "Call" && !slices.Contains(blindReflection, name):
		connect(receiver.n, newSink((*search).anyPart, "is inspected by %s", qualified(fn)), at)
	}
	return slots
}

// typeArgument returns the node for a type argument of obj, a generic function or
// type in a package that was not read. The identifier id names it.
func (b *builder) typeArgument(obj types.Object, id *ast.Ident) *node {
	switch path := obj.Pkg().Path(); {
	case path == "reflect":
		return b.node(id)
	case slices.Contains(passing, path) || slices.Contains(keeping, path):
		return new(node)
	}
	return b.outside(obj.Pkg(), anyType, qualified(obj), id.Pos()).n
}

func qualified(obj types.Object) string {
	if sig, ok := obj.Type().(*types.Signature); ok && sig.Recv() != nil {
		if named, ok := types.Unalias(deref(sig.Recv().Type())).(*types.Named); ok {
			return obj.Pkg().Name() + "." + named.Obj().Name() + "." + obj.Name()
		}
	}
	return obj.Pkg().Name() + "." + obj.Name()
}

func (g *Graph) prints(fn *types.Func) bool {
	return fn.Pkg() != nil && !g.has(fn.Pkg()) && slices.Contains(printing, fn.Pkg().Path())
}

var formatVerb = regexp.MustCompile(`%([-+# 0-9.*\[\]]*)(.)`)

// printed returns the sink for operand i of a call such as fmt.Printf.
func (b *builder) printed(fn *types.Func, call *ast.CallExpr, i int) *node {
	verb := "%v"
	if strings.HasSuffix(fn.Name(), "f") {
		verb = ""
		if format := b.Info.Types[call.Args[fn.Signature().Params().Len()-2]].Value; format != nil && format.Kind() == constant.String {
			verb = nthVerb(constant.StringVal(format), i)
		}
	}
	n := newSink(printedBy(verb), "is printed by %s", qualified(fn))
	if verb == "%w" {
		wrapped := new(node)
		connect(wrapped, n, call.Pos())
		connect(wrapped, b.node("kept by errors"), call.Pos())
		return wrapped
	}
	return n
}

// nthVerb returns the verb for operand i, such as "%v" or "%#v", or "" if it is not plain which.
func nthVerb(format string, i int) string {
	for _, m := range formatVerb.FindAllStringSubmatch(format, -1) {
		switch {
		case strings.ContainsAny(m[1], "*["):
			return ""
		case m[2] == "%":
		case i > 0:
			i--
		case strings.Contains(m[1], "#"):
			return "%#" + m[2]
		default:
			return "%" + m[2]
		}
	}
	return ""
}

// printedBy returns a test of whether fmt shows the struct's fields when it
// prints a value with a verb. An empty verb stands for any.
func printedBy(verb string) func(*search, value) bool {
	return func(s *search, v value) bool {
		switch {
		case verb == "%T" || verb == "%p" && len(parts(v.t)) > 0:
			return verb == "%T" && s.unnamed
		case v.vague:
			return true
		case slices.Contains(strings.Fields("%v %s %q %x %X %w"), verb) && s.printsItself(v.t):
			return false
		}
		// Under a verb that does not suit a pointer, fmt prints what it points to.
		return s.shows(v.slot, true, verb != "%v" && verb != "%#v", map[any]bool{})
	}
}

// printsItself reports whether fmt calls a method of t in place of reading its fields.
func (s *search) printsItself(t types.Type) bool {
	return slices.ContainsFunc([]string{"Error", "String"}, func(name string) bool {
		m := s.methods.MethodSet(t).Lookup(nil, name)
		if m == nil {
			return false
		}
		sig := m.Type().(*types.Signature)
		return sig.Params().Len() == 0 && sig.Results().Len() == 1 && sig.Results().At(0).Type() == types.Typ[types.String]
	})
}

// shows reports whether printing x prints the struct. Below the top, fmt prints
// a pointer as an address, unless deep is set.
func (s *search) shows(x slot, top, deep bool, seen map[any]bool) bool {
	key := [2]any{x, top}
	if seen[key] {
		return false
	}
	seen[key] = true
	if s.is(x.t) {
		return true
	}
	if types.IsInterface(x.t) || isReflect(x.t) {
		return slices.ContainsFunc(s.held[x.n], func(v value) bool {
			return !v.raw && (v.vague || s.shows(v.slot, top && isReflect(x.t), deep, seen))
		})
	}
	switch x.t.Underlying().(type) {
	case *types.Signature, *types.Chan:
		return false
	case *types.Pointer:
		if !top && !deep {
			return false
		}
	}
	return slices.ContainsFunc(s.contents(x), func(part slot) bool { return s.shows(part, false, deep, seen) })
}
