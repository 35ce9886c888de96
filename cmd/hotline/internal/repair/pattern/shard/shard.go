// Package shard splits a locked map into parts with a lock each.
//
// It matches a mutex whose every section uses one key of one map, and nothing else
// that another goroutine could notice. Sections with the same key still exclude
// each other, and those with different keys have no memory in common. A section
// that sees more than one key must be cold, and takes every lock (whole.go).
package shard

import (
	"cmp"
	_ "embed"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
)

// Pattern shards maps.
var Pattern = pattern.Pattern{Name: "shard", Find: find}

//go:embed shardedmap.go.txt
var source string

const mapSize = 257 * 128

func find(p *pattern.Package) (all []pattern.Outcome) {
	for _, m := range p.HotMutexes() {
		if v := p.Guarded(m, func(t types.Type) bool { _, ok := t.Underlying().(*types.Map); return ok }); v != nil {
			s := &sharder{Edit: p.Edit(), m: m, v: v, typ: v.Type().Underlying().(*types.Map), uses: map[*pattern.Section][]keyed{}}
			all = append(all, pattern.Offer(m.Name, s.plan))
		}
	}
	return all
}

type sharder struct {
	*pattern.Edit
	m     *pattern.Mutex
	v     *types.Var
	typ   *types.Map
	uses  map[*pattern.Section][]keyed
	makes []ast.Node // statements that make the map if it is nil
}

// A keyed is a use of the map with one key, or with all of them if key is nil.
type keyed struct{ name, key ast.Expr }

func (s *sharder) plan() (*pattern.Change, error) {
	if err := cmp.Or(s.m.Closed(), s.Private(s.v)); err != nil {
		return nil, err
	}
	if pattern.Holds(s.typ.Key(), unequal) || s.v.Embedded() {
		return nil, s.Decline(s.v.Pos(), "%s is embedded, or its keys may hold a NaN or an interface", s.Name(s.v))
	}
	for _, use := range s.Uses(s.v) {
		if err := s.classify(use); err != nil {
			return nil, err
		}
	}
	var keyed, whole []*pattern.Section
	for _, section := range s.m.Sections {
		if err := cmp.Or(s.oneMap(section), s.AfterStartup(section.Func)); err != nil {
			return nil, err
		}
		if err := s.needsAll(section); err == nil {
			keyed = append(keyed, section)
		} else if s.HotSection(section) {
			return nil, err
		} else {
			whole = append(whole, section)
		}
	}
	if len(keyed) == 0 {
		return nil, s.needsAll(whole[0])
	}
	if err := s.lockKeys(keyed, s.ownsValues(whole)); err != nil {
		return nil, err
	}
	title := "split " + s.Name(s.v) + " into shards, each with its own lock"
	var slower []string
	for _, section := range whole {
		if err := cmp.Or(s.lockAll(section), s.AddFile("shardedmap_all", wholeSource)); err != nil {
			return nil, err
		}
		slower = append(slower, section.Func.Name())
	}
	if slower != nil {
		title += " (this slows " + strings.Join(slices.Compact(slower), ", ") + ", which must take them all)"
	}
	if err := cmp.Or(s.declare(), s.Undeclare(s.m, s.v), s.KeepsAlignment(s.m.Var), s.KeepsAlignment(s.v), s.Retypable(s.v)); err != nil {
		return nil, err
	}
	ch, err := s.Change(title)
	if err == nil {
		s.Grows(ch, s.v, mapSize-s.Sizeof(s.v.Type())-s.Sizeof(s.m.Var.Type()))
	}
	return ch, err
}

// lockKeys rewrites the sections that use one key.
func (s *sharder) lockKeys(keyed []*pattern.Section, owned bool) error {
	names, writes := map[inspector.Cursor]int{}, s.writesValues(keyed)
	for _, section := range keyed {
		err := s.OnlyLocal(s.m, section, func(instr ssa.Instruction) bool {
			// A pointer may lead to the value of another key.
			_, global := target(instr).(*ssa.Global)
			return s.usesMap(instr) || owned && s.usesValue(section, instr) || pattern.IsLoad(instr) && (global || !writes)
		})
		if err != nil {
			return err
		}
		decl := pattern.Enclosing(section.Lock.Stmt)
		name := s.Fresh(decl, "shard")
		if names[decl]++; names[decl] > 1 {
			name = s.Fresh(decl, name+"_"+strconv.Itoa(names[decl]))
		}
		s.rewrite(section, name)
	}
	return nil
}

// unequal reports whether a key of type t may differ from itself, or fail to hash.
func unequal(t types.Type) bool {
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		return false // such a key is never found, in whatever shard
	}
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&(types.IsFloat|types.IsComplex) != 0 || types.IsInterface(t)
}

func (s *sharder) classify(use inspector.Cursor) error {
	name := use.Node().(ast.Expr)
	if slices.ContainsFunc(s.makes, func(n ast.Node) bool { return n.Pos() <= name.Pos() && name.End() <= n.End() }) {
		return nil
	}
	var key ast.Expr
	var all bool
	what := "is replaced, or handed to other code"
	switch n := use.Parent().Node().(type) {
	case *ast.IndexExpr:
		key = n.Index
	case *ast.RangeStmt:
		all = true
	case *ast.CallExpr:
		if builtin := s.Info.Types[n.Fun].IsBuiltin(); builtin && s.Text(n.Fun) == "delete" {
			key = n.Args[1]
		} else {
			all = builtin && (s.Text(n.Fun) == "len" || s.Text(n.Fun) == "clear")
		}
	case *ast.KeyValueExpr:
		if n.Key == name && s.isEmpty(n.Value) && s.v.IsField() {
			s.Remove(n)
			return nil
		}
	case *ast.AssignStmt:
		if s.makesMap(n, name) && s.isFirstStore(name) && pattern.InList(use.Parent()) {
			s.Remove(n)
			return nil
		}
	case *ast.BinaryExpr:
		test, ok := use.Parent().Parent().Node().(*ast.IfStmt)
		if ok && n.Op == token.EQL && n.X == name && test.Init == nil && test.Else == nil && len(test.Body.List) == 1 &&
			s.makesMap(test.Body.List[0], name) && pattern.InList(use.Parent().Parent()) {
			s.makes = append(s.makes, test)
			s.Remove(test)
			return nil
		}
		what = "is compared with nil"
	}
	if key == nil && !all {
		return s.Decline(name.Pos(), "%s %s", s.Name(s.v), what)
	}
	i := slices.IndexFunc(s.m.Sections, func(section *pattern.Section) bool { return section.Has(name) })
	if i < 0 {
		return s.Decline(name.Pos(), "%s is used where %s is not seen to be locked", s.Name(s.v), s.m.Name)
	}
	s.uses[s.m.Sections[i]] = append(s.uses[s.m.Sections[i]], keyed{name, key})
	return nil
}

func (s *sharder) makesMap(stmt ast.Stmt, name ast.Expr) bool {
	assign, ok := stmt.(*ast.AssignStmt)
	return ok && len(assign.Lhs) == 1 && s.Text(assign.Lhs[0]) == s.Text(name) && s.isLocal(name) && s.isEmpty(assign.Rhs[0])
}

func (s *sharder) isFirstStore(name ast.Expr) bool {
	stores, _ := s.Stores(s.v)
	return slices.ContainsFunc(stores, func(store *ssa.Store) bool {
		return name.Pos() <= store.Pos() && store.Pos() < name.End() && pattern.Initializes(store)
	})
}

// isEmpty reports whether e makes an empty map, and does nothing else.
func (s *sharder) isEmpty(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.CompositeLit:
		return len(e.Elts) == 0
	case *ast.CallExpr:
		return s.Info.Types[e.Fun].IsBuiltin() && s.Text(e.Fun) == "make" && (len(e.Args) == 1 || s.isLocal(e.Args[1]))
	}
	return false
}

// isLocal reports whether e is made of constants, variables and their fields, with no call.
func (s *sharder) isLocal(e ast.Expr) bool {
	if s.Info.Types[e].Value != nil {
		return true
	}
	switch e := e.(type) {
	case *ast.Ident:
		return true
	case *ast.SelectorExpr:
		return s.isLocal(e.X)
	case *ast.BinaryExpr:
		return e.Op == token.ADD && s.isLocal(e.X) && s.isLocal(e.Y)
	case *ast.KeyValueExpr:
		return s.isLocal(e.Value)
	case *ast.CompositeLit:
		return !slices.ContainsFunc(e.Elts, func(e ast.Expr) bool { return !s.isLocal(e) })
	case *ast.CallExpr:
		if !s.Info.Types[e.Fun].IsType() {
			return false
		}
		_, basic := s.Info.TypeOf(e.Args[0]).Underlying().(*types.Basic)
		return basic && s.isLocal(e.Args[0])
	}
	return false
}

// oneMap reports an error unless section uses the map that lies beside its lock.
func (s *sharder) oneMap(section *pattern.Section) error {
	uses := s.uses[section]
	if len(uses) == 0 {
		return s.Decline(section.Pos(), "%s is also taken without using a key of %s", s.m.Name, s.v.Name())
	}
	for _, use := range uses {
		if s.v.IsField() && s.Base(use.name) != section.Lock.Base || !s.Steady(use.name, section) || !s.isLocal(use.name) {
			return s.Decline(use.name.Pos(), "the lock and the map may belong to different values")
		}
	}
	return nil
}

// oneKey reports an error unless section uses one key, which is known when it locks.
func (s *sharder) oneKey(section *pattern.Section) error {
	uses := s.uses[section]
	for _, use := range uses {
		switch {
		case s.Text(use.key) != s.Text(uses[0].key):
			return s.Decline(use.key.Pos(), "two keys of %s are used in one step", s.Name(s.v))
		case !s.isLocal(use.key) || !s.Steady(use.key, section) || s.throughPointer(use.key):
			return s.Decline(use.key.Pos(), "the key %s may not be the same when the lock is taken", s.Text(use.key))
		}
	}
	return nil
}

func (s *sharder) throughPointer(key ast.Expr) bool {
	at, _ := s.Root.FindNode(key)
	for sel := range pattern.Nodes[*ast.SelectorExpr](at) {
		if selection := s.Info.Selections[sel]; selection != nil && selection.Indirect() {
			return true
		}
	}
	return false
}

func (s *sharder) rewrite(section *pattern.Section, shard string) {
	uses := s.uses[section]
	s.Replace(section.Lock.Stmt.Node(), fmt.Sprintf("%s := %s.lock(%s)", shard, s.Text(uses[0].name), s.Text(uses[0].key)))
	for _, unlock := range section.Unlocks {
		s.Replace(unlock.Method, shard+".Unlock")
	}
	for _, use := range uses {
		s.Replace(use.name, shard+".entries")
	}
}

func (s *sharder) declare() error {
	text := source
	if b, ok := s.typ.Key().Underlying().(*types.Basic); ok && b.Kind() == types.String && !s.Allows("go1.24") && s.Allows("go1.19") {
		text = strings.NewReplacer("K comparable", "K ~string", "Comparable(shardedMapSeed, key)", "String(shardedMapSeed, string(key))").Replace(text)
	} else if err := s.Needs("go1.24"); err != nil {
		return err
	}
	if err := s.AddFile("shardedmap", text); err != nil {
		return err
	}
	typ := fmt.Sprintf("shardedMap[%s, %s]", s.TypeText(s.typ.Key()), s.TypeText(s.typ.Elem()))
	if spec, ok := s.Declaration(s.v).Node().(*ast.ValueSpec); ok && len(spec.Names) == 1 && len(spec.Values) == 1 && s.isEmpty(spec.Values[0]) {
		s.Span(spec.Names[0].End(), spec.End(), " "+typ)
		return nil
	}
	return s.Retype(s.v, typ)
}
