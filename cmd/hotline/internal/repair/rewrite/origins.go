package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
)

// A value is an expression, or one result of a call that has several.
type value struct {
	*Unit
	expr   ast.Expr
	result int
}

func (v value) typ() types.Type { return v.typeOf(v.expr) }

// origins returns e and the expressions that its pointer or interface value may
// have come from, through variables, fields, calls, conversions and collections.
// It takes no account of the order of statements.
func (c *Code) origins(u *Unit, e ast.Expr) []value {
	if c.stored == nil {
		c.stored = c.findStores()
	}
	var found []value
	seen := map[value]bool{}
	for work := []value{{u, e, 0}}; len(work) > 0; work = work[1:] {
		v := work[0]
		if v.expr = ast.Unparen(v.expr); !seen[v] {
			seen[v] = true
			found, work = append(found, v), append(work, c.stored.sources(v)...)
		}
	}
	return found
}

// stores holds what is put into each variable, field, parameter and result, by
// the position of its declaration. A collection stands for its elements.
type stores map[token.Pos][]value

func (m stores) add(pos token.Pos, v value) {
	if pos.IsValid() {
		m[pos] = append(m[pos], v)
	}
}

// sources returns the values that v is directly taken from.
func (m stores) sources(v value) []value {
	switch t := v.typ().Underlying().(type) {
	case *types.Struct:
		return nil
	case *types.Basic:
		if kind := t.Kind(); kind != types.UnsafePointer && kind != types.Uintptr && kind != types.Invalid {
			return nil
		}
	}
	var from []ast.Expr
	switch e := v.expr.(type) {
	case *ast.Ident, *ast.SelectorExpr:
		return m[v.holder(e)]
	case *ast.IndexExpr:
		from = append(from, e.X)
	case *ast.SliceExpr:
		from = append(from, e.X)
	case *ast.TypeAssertExpr:
		from = append(from, e.X)
	case *ast.BinaryExpr:
		from = append(from, e.X, e.Y)
	case *ast.UnaryExpr:
		if _, generic := v.typeOf(e.X).(*types.TypeParam); generic {
			from = append(from, e.X)
		}
	case *ast.KeyValueExpr:
		from = append(from, e.Value)
	case *ast.CompositeLit:
		from = e.Elts
	case *ast.CallExpr:
		if fun := v.Info.Types[e.Fun]; fun.IsType() || v.builtin(e) == "append" || v.callsUnsafe(e, "Add") {
			from = e.Args
		} else if sig, ok := v.typeOf(e.Fun).Underlying().(*types.Signature); ok && v.result < sig.Results().Len() {
			return m[sig.Results().At(v.result).Pos()]
		}
	}
	var values []value
	for _, e := range from {
		values = append(values, value{v.Unit, e, 0})
	}
	return values
}

// holder returns where the variable or field that e names or indexes is declared.
func (u *Unit) holder(e ast.Expr) token.Pos {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return u.holder(e.X)
	case *ast.SelectorExpr:
		return u.holder(e.Sel)
	case *ast.Ident:
		if obj := u.Info.ObjectOf(e); obj != nil {
			return obj.Pos()
		}
		return e.Pos() // the variable of a type switch
	}
	return token.NoPos
}

func (c *Code) findStores() stores {
	m := stores{}
	for s := range c.all((*ast.AssignStmt)(nil), (*ast.ValueSpec)(nil), (*ast.RangeStmt)(nil),
		(*ast.CompositeLit)(nil), (*ast.CallExpr)(nil), (*ast.ReturnStmt)(nil)) {
		switch n := s.Node().(type) {
		case *ast.AssignStmt:
			m.assign(s.Unit, n.Lhs, n.Rhs)
		case *ast.ValueSpec:
			m.assign(s.Unit, identExprs(n.Names), n.Values)
		case *ast.RangeStmt:
			m.add(s.holder(n.Value), value{s.Unit, n.X, 0})
		case *ast.CompositeLit:
			m.literal(s.Unit, n)
		case *ast.CallExpr:
			if sig, ok := s.typeOf(n.Fun).Underlying().(*types.Signature); ok && sig.Params().Len() > 0 {
				for i, arg := range n.Args {
					m.add(sig.Params().At(min(i, sig.Params().Len()-1)).Pos(), value{s.Unit, arg, 0})
				}
			}
		case *ast.ReturnStmt:
			results := s.results()
			for i := 0; i < results.Len() && len(n.Results) > 0; i++ {
				m.add(results.At(i).Pos(), s.nth(n.Results, i))
			}
		}
	}
	return m
}

func (m stores) assign(u *Unit, lhs, rhs []ast.Expr) {
	for i := 0; i < len(lhs) && len(rhs) > 0; i++ {
		m.add(u.holder(lhs[i]), u.nth(rhs, i))
	}
}

func (m stores) literal(u *Unit, lit *ast.CompositeLit) {
	st, ok := deref(u.typeOf(lit)).Underlying().(*types.Struct)
	if !ok {
		return
	}
	for i, e := range lit.Elts {
		if pair, keyed := e.(*ast.KeyValueExpr); keyed {
			m.add(u.holder(pair.Key), value{u, pair.Value, 0})
		} else if i < st.NumFields() {
			m.add(st.Field(i).Pos(), value{u, e, 0})
		}
	}
}

// nth returns value i of a list, which may be one call with several results.
func (u *Unit) nth(list []ast.Expr, i int) value {
	if i < len(list) {
		return value{u, list[i], 0}
	}
	return value{u, list[0], i}
}

// results returns those of the function around s.
func (s site) results() *types.Tuple {
	for fn := range s.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		e, ok := fn.Node().(ast.Expr)
		if !ok {
			e = fn.Node().(*ast.FuncDecl).Name
		}
		if sig, ok := s.typeOf(e).(*types.Signature); ok {
			return sig.Results()
		}
	}
	return nil
}
