// Package exposure finds where a program can observe the layout of a struct type.
//
// Static types say where a value is until it is hidden in an interface, a type
// parameter or an unsafe.Pointer. From there a graph follows it. The graph has a
// node for each variable, field and type parameter, and ignores the order of
// statements, so it errs toward reporting. A slice, map, channel, pointer or
// function shares one node with all that it holds, takes or returns.
//
// graph.go and syntax.go build the graph, calls.go and std.go say what calls do,
// and search.go follows one type through it.
package exposure

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// A Package is type-checked source. It may have errors. Packages may have been
// checked separately, so a declaration is known by its position.
type Package struct {
	Pkg   *types.Package
	Info  *types.Info
	Files []*ast.File
}

// A Graph records how hidden values move through some packages.
type Graph struct {
	fset     *token.FileSet
	packages []Package
	beyond   Beyond

	read     map[string]*types.Package  // the packages, by path
	nodes    map[any]*node              // by position, syntax or name
	boxes    []*box                     // where values are hidden
	variants map[token.Pos][]types.Type // a type's declarations for other builds
	opens    map[types.Type]bool
	linked   map[any]bool // the types and methods that dynamic calls can reach
	methods  typeutil.MethodSetCache
}

// Beyond describes the code outside a graph, other than the standard library.
type Beyond struct {
	// OnlyTests says that only tests use it, and that they will be run. An assertion
	// library prints what it is given, but that is not part of the program.
	OnlyTests bool
	// Importers says that it may use the exported names in the graph.
	Importers bool
	// Mention is set if the graph has one package, and perhaps not all of its files.
	// It returns a missing file that contains the name, or "".
	Mention func(name string) string
}

// New builds the graph of packages. The first is the one that would change.
func New(fset *token.FileSet, packages []Package, beyond Beyond) *Graph {
	g := &Graph{
		fset: fset, packages: packages, beyond: beyond, read: map[string]*types.Package{}, nodes: map[any]*node{},
		variants: map[token.Pos][]types.Type{}, opens: map[types.Type]bool{}, linked: map[any]bool{},
	}
	for _, p := range packages {
		g.read[p.Pkg.Path()] = p.Pkg
	}
	for _, p := range packages {
		(&builder{Graph: g, Package: p}).build()
	}
	return g
}

// A node is a place that can hold hidden values.
type node struct {
	out     []edge
	filter  *types.Interface // what its values must implement
	reflect bool             // what leaves it may be any part of what came in
	sink    *sink
}

type edge struct {
	to *node
	at token.Pos
}

// A sink is code that may observe the values that reach it.
type sink struct {
	what string // completes "it ..."
	sees func(*search, value) bool
}

func newSink(sees func(*search, value) bool, format string, args ...any) *node {
	return &node{sink: &sink{fmt.Sprintf(format, args...), sees}}
}

// A slot is a static type, and the node for what is hidden in a value of it.
type slot struct {
	t types.Type
	n *node // nil if t can hide nothing
}

// A box is a place in the source where a value's type is hidden.
type box struct {
	slot
	raw bool // in an unsafe.Pointer
	to  edge
}

var (
	invalid = types.Typ[types.Invalid]
	anyType = types.NewInterfaceType(nil, nil).Complete()
)

func (g *Graph) has(pkg *types.Package) bool { return g.read[pkg.Path()] != nil }

func (g *Graph) node(key any) *node {
	n := g.nodes[key]
	if n == nil {
		n = new(node)
		g.nodes[key] = n
	}
	return n
}

// slot returns the slot of type t whose node has the given key.
func (g *Graph) slot(t types.Type, key any) slot {
	if !g.open(t) {
		return slot{t: t}
	}
	if p, ok := types.Unalias(t).(*types.TypeParam); ok {
		key = p.Obj().Pos()
	}
	return slot{t, g.node(key)}
}

func connect(from, to *node, at token.Pos) {
	if from != nil && to != nil && from != to && from.sink == nil {
		from.out = append(from.out, edge{to, at})
	}
}

func alias(a, b *node, at token.Pos) {
	connect(a, b, at)
	connect(b, a, at)
}

// move records that src is assigned to dst.
func (g *Graph) move(dst, src slot, at token.Pos) {
	if dst.t == invalid {
		dst = slot{anyType, newSink((*search).anyPart, "goes into C, or into code that cannot be type-checked in this build")}
	}
	g.matchFields(dst.t, src.t, at)
	switch {
	case dst.n == nil:
	case types.IsInterface(dst.t) && !types.IsInterface(src.t):
		g.hide(dst, src, at)
	case len(parts(dst.t)) > 0: // both now refer to the same memory
		alias(src.n, dst.n, at)
	default:
		connect(src.n, dst.n, at)
	}
}

// hide records that src is converted to the interface dst.
func (g *Graph) hide(dst, src slot, at token.Pos) {
	if _, basic := src.t.(*types.Basic); basic && src.n == nil {
		return
	}
	g.boxes = append(g.boxes, &box{slot: src, to: edge{dst.n, at}})
	if dst.n.sink == nil {
		alias(src.n, g.unboxed(src.t).n, at)
		g.linkMethods(src.t, at)
		g.linkMethods(dst.t, at)
	}
}

// unboxed returns the slot for every value of type t that comes out of an interface.
func (g *Graph) unboxed(t types.Type) slot {
	if !g.open(t) {
		return slot{t: t}
	}
	return g.slot(t, "unboxed "+t.String())
}

// narrowed returns the slot for the values in n that have the static type t.
func (g *Graph) narrowed(n *node, t types.Type, at token.Pos) slot {
	s := slot{t, n}
	switch {
	case !g.open(t):
		s.n = nil
	case filterFor(t) != nil:
		s.n = &node{filter: filterFor(t)}
		connect(n, s.n, at)
	}
	return s
}

func filterFor(t types.Type) *types.Interface {
	_, param := types.Unalias(t).(*types.TypeParam)
	if i, ok := t.Underlying().(*types.Interface); ok && !param && i.NumMethods() > 0 && !isReflect(t) {
		return i
	}
	return nil
}

// matchFields joins the fields of two struct types that are converted to each other.
func (g *Graph) matchFields(a, b types.Type, at token.Pos) {
	const depth = 4 // ends types such as "type T []T"
	for range depth {
		if x, y := parts(a), parts(b); len(x) > 0 && len(x) == len(y) {
			a, b = x[len(x)-1], y[len(y)-1]
		}
	}
	x, ok1 := a.Underlying().(*types.Struct)
	y, ok2 := b.Underlying().(*types.Struct)
	if !ok1 || !ok2 || x.NumFields() != y.NumFields() || x.NumFields() == 0 || x.Field(0).Pos() == y.Field(0).Pos() {
		return
	}
	for i := range x.NumFields() {
		alias(g.variable(x.Field(i)).n, g.variable(y.Field(i)).n, at)
		if _, unnamed := x.Field(i).Type().(*types.Struct); unnamed {
			g.matchFields(x.Field(i).Type(), y.Field(i).Type(), at)
		}
	}
}

// variable returns the slot of a variable, field, parameter or result.
func (g *Graph) variable(v *types.Var) slot {
	t := v.Type()
	switch {
	case !g.open(t):
		return slot{t: t}
	case g.nodes[v] != nil: // of a type switch: each clause has its own
		return slot{t, g.nodes[v]}
	case v.Pkg() != nil && !g.has(v.Pkg()):
		return g.outside(v.Pkg(), t, "package "+v.Pkg().Path(), v.Pos())
	}
	if g.nodes[v.Pos()] == nil {
		n := g.node(v.Pos())
		n.filter = filterFor(v.Origin().Type())
		for _, leaf := range leaves(v.Origin().Type()) {
			if p, ok := leaf.(*types.TypeParam); ok {
				alias(n, g.node(p.Obj().Pos()), v.Pos())
			}
		}
	}
	return slot{t, g.nodes[v.Pos()]}
}

// open reports whether a value of t can hide another, other than in a struct's field.
func (g *Graph) open(t types.Type) bool {
	open, ok := g.opens[t]
	if !ok {
		open = len(leaves(t)) > 0
		g.opens[t] = open
	}
	return open
}

// leaves returns the types in t that hide what they hold. It does not enter structs.
func leaves(t types.Type) (found []types.Type) {
	seen := []types.Type{t}
	for i := 0; i < len(seen); i++ {
		t := types.Unalias(seen[i])
		if types.IsInterface(t) || isRaw(t) || isReflect(t) {
			found = append(found, t)
		}
		for _, part := range parts(t) {
			if !slices.Contains(seen, part) {
				seen = append(seen, part)
			}
		}
	}
	return found
}

// parts returns the types of what a container holds, or a function takes and returns.
func parts(t types.Type) []types.Type {
	switch t := t.Underlying().(type) {
	case *types.Map:
		return []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		return []types.Type{t.Elem()}
	case *types.Signature:
		var all []types.Type
		for _, v := range variables(t) {
			all = append(all, v.Type())
		}
		return all
	}
	return nil
}

// variables returns sig's parameters, and then its results.
func variables(sig *types.Signature) []*types.Var {
	return slices.AppendSeq(slices.Collect(sig.Params().Variables()), sig.Results().Variables())
}

func isRaw(t types.Type) bool {
	return t.Underlying() == types.Typ[types.UnsafePointer] || t.Underlying() == types.Typ[types.Uintptr]
}

func isReflect(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == "reflect" &&
		slices.Contains([]string{"Value", "Type", "MapIter"}, named.Obj().Name())
}

func deref(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}
