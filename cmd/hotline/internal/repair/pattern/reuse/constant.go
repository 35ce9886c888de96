package reuse

import (
	"go/ast"
	exact "go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/effect"
)

// A constant is an expression that builds the same value each time.
type constant struct {
	function
	at   inspector.Cursor
	expr ast.Expr
	kind string // Regexp, Replacer or Table
}

func (c *constant) subject() string { return "the " + strings.ToLower(c.kind) + " in " + c.name }

// constant returns the value that is built at a node, if building it cannot fail.
func (f function) constant(at inspector.Cursor) *constant {
	c := &constant{function: f, at: at}
	switch n := at.Node().(type) {
	case *ast.CompositeLit:
		switch f.Info.TypeOf(n).Underlying().(type) {
		case *types.Map, *types.Slice:
			if n.Type != nil && len(n.Elts) > 0 && f.areConstant(n.Elts) {
				c.expr, c.kind = n, "Table"
			}
		}
	case *ast.CallExpr:
		fn := typeutil.StaticCallee(f.Info, n)
		if fn == nil || len(n.Args) == 0 || !f.areConstant(n.Args[:1]) {
			return nil
		}
		switch name := fn.FullName(); {
		case name == "strings.NewReplacer" && len(n.Args)%2 == 0 && f.areConstant(n.Args):
			c.expr, c.kind = n, "Replacer"
		case name == "hash/crc32.MakeTable", name == "hash/crc64.MakeTable":
			c.expr, c.kind = n, "Table"
		case slices.Contains([]string{"regexp.MustCompile", "regexp.Compile", "regexp.Match", "regexp.MatchString"}, name):
			if _, err := regexp.Compile(exact.StringVal(f.Info.Types[n.Args[0]].Value)); err == nil {
				c.expr, c.kind = n, "Regexp"
			}
		}
	}
	if c.expr == nil {
		return nil
	}
	return c
}

// areConstant reports whether the expressions are constants, or structs and arrays of them.
func (f function) areConstant(list []ast.Expr) bool {
	return !slices.ContainsFunc(list, func(e ast.Expr) bool {
		switch e := e.(type) {
		case *ast.KeyValueExpr:
			id, _ := e.Key.(*ast.Ident)
			field, _ := f.Info.Uses[id].(*types.Var)
			return !f.areConstant([]ast.Expr{e.Value}) || (field == nil || !field.IsField()) && !f.areConstant([]ast.Expr{e.Key})
		case *ast.CompositeLit:
			return effect.Points(f.Info.TypeOf(e)) || !f.areConstant(e.Elts)
		}
		return f.Info.Types[e].Value == nil
	})
}

func (c *constant) hoist() (*pattern.Change, error) {
	v, at := c.Value(c.expr)
	built := c.expr
	_, fallible := c.Info.TypeOf(c.expr).(*types.Tuple)
	if fallible {
		built = c.expr.(*ast.CallExpr).Args[0]
	}
	constants, movable := c.constantsOf(built)
	if v == nil || !movable || c.Varies(at.Parent()) {
		return nil, c.Decline(c.expr.Pos(), "%s is built from local names, or is not the same in every build", c.subject())
	}
	if err := c.AfterStartup(at.Parent()); err != nil {
		return nil, err
	}
	e := c.Edit()
	for _, decl := range constants {
		pos, end, _ := c.Extent(decl.Node())
		e.Span(pos, end, "")
		e.DeclareAbove(c.at, strings.TrimSpace(c.Between(pos, end)))
	}
	if fallible {
		return c.hoistFallible(e, v)
	}
	if err := c.unchanged(v); err != nil {
		return nil, err
	}
	name, doc := c.global(c.kind), ""
	local, stmt := c.declared(c.at)
	uses := c.Uses(c.Info.Defs[local])
	if pos, end, alone := c.Extent(stmt.Node()); local != nil && alone && !slices.ContainsFunc(uses, func(use inspector.Cursor) bool { return !c.IsRead(use) }) {
		doc = strings.TrimSpace(c.Between(pos, stmt.Node().Pos()) + c.Between(stmt.Node().End(), end))
		e.Span(pos, end, "")
		for _, use := range uses {
			e.Replace(use.Node(), name)
		}
	} else {
		e.Replace(c.expr, name)
	}
	e.DeclareAbove(c.at, strings.TrimSpace(doc+"\nvar "+name+" = "+c.Text(c.expr)))
	return e.Change("build " + c.subject() + " once, as " + name)
}

func (c *constant) unchanged(v ssa.Value) error {
	if use := c.changedBy(v, map[ssa.Value]bool{}); use != nil {
		return c.Decline(effect.Pos(use), "%s may be changed or kept, so each call needs its own", c.subject())
	}
	return nil
}

// changedBy returns an instruction that may do more with v than read it, or nil.
func (c *constant) changedBy(v ssa.Value, seen map[ssa.Value]bool) ssa.Instruction {
	if seen[v] {
		return nil
	}
	seen[v] = true
	for _, use := range pattern.Users(v) {
		var next []ssa.Value
		switch use := use.(type) {
		case *ssa.Lookup, *ssa.Range:
		case *ssa.MapUpdate:
			// The literal's own entries are put in this way.
			if use.Map != v || use.Pos() < c.expr.Pos() || use.Pos() >= c.expr.End() {
				return use
			}
		case *ssa.UnOp:
			if use.Op != token.MUL || effect.Points(use.Type()) {
				return use
			}
		case *ssa.Phi, *ssa.IndexAddr, *ssa.FieldAddr:
			next = append(next, use.(ssa.Value))
		case *ssa.Call:
			if reads(use.Common()) {
				break
			}
			callee, _ := c.Body(use.Call.StaticCallee())
			if callee == nil {
				return use
			}
			for i, arg := range use.Call.Args {
				if arg == v {
					next = append(next, callee.Params[i])
				}
			}
		default:
			return use
		}
		for _, v := range next {
			if by := c.changedBy(v, seen); by != nil {
				return by
			}
		}
	}
	return nil
}

// reads reports whether a call only reads the values that can be hoisted, and returns no part of them.
func reads(call *ssa.CallCommon) bool {
	if b, ok := call.Value.(*ssa.Builtin); ok {
		return b.Name() == "len"
	}
	name := effect.Name(call)
	return (strings.HasPrefix(name, "regexp.Regexp.") || strings.HasPrefix(name, "hash/crc") && !strings.Contains(name, ".New")) && effect.Known(call) ||
		slices.Contains([]string{"strings.Replacer.Replace", "strings.Replacer.WriteString", "slices.Contains", "slices.Index", "strings.Join"}, name)
}
