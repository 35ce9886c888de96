package sbmpgen

import "fmt"

func (e *emitter) sizeMethod(steps []step) {
	e.line("// BinarySize returns the number of bytes that AppendBinary appends.")
	e.line("func (v *%s) BinarySize() $int {", e.typeName)
	e.line("n := %d", 2+e.now.minSize())
	e.size(steps)
	e.line("return n\n}\n")
}

// size adds to n what the steps take beyond their least size.
func (e *emitter) size(steps []step) {
	for _, s := range steps {
		switch s.from.Kind {
		case kindString:
			e.line("n += %s", e.length(s))
		case kindSlice:
			e.line("n += %s", times(e.length(s), s.from.Elem.minSize()))
		}
		if !fixed(s.body) {
			e.line("for %s := range %s {", s.index, s.expr)
			e.size(s.body)
			e.line("}")
		}
	}
}

func (e *emitter) appendMethod(steps []step) {
	e.line("// AppendBinary appends v to dst as an SBMP message of version %d. It allocates", e.current)
	e.line("// only if dst lacks the capacity, and fails only beyond sbmp.MaxSize.")
	e.line("func (v *%s) AppendBinary(dst []$byte) ([]$byte, $error) {", e.typeName)
	e.line("dst, b, err := $.Begin(dst, v.BinarySize(), %d)", e.current)
	e.line("if err != $nil {\nreturn dst, err\n}")
	if len(steps) == 0 {
		e.line("_ = b")
	}
	e.encode(steps)
	e.line("return dst, $nil\n}\n")

	e.line("// MarshalBinary returns v as an SBMP message of version %d.", e.current)
	empty := "nil"
	if e.declared[empty] {
		empty = "[]" + e.builtin("byte") + "{}"
	}
	e.line("func (v *%s) MarshalBinary() ([]$byte, $error) { return v.AppendBinary(%s) }\n", e.typeName, empty)
}

func (e *emitter) encode(steps []step) {
	for _, b := range blocks(steps) {
		e.enter(b)
		for _, v := range b.values {
			e.put(v)
		}
		s := b.tail
		if s != nil && s.counted() {
			e.line("$.Put32(%s, $uint32(%s))", b.countSpan(), e.length(*s))
		}
		e.advance(b.size)
		switch {
		case s == nil:
		case s.from.Kind == kindString:
			e.line("b = b[$copy(b, %s):]", s.expr)
		case s.bulk():
			e.line("b = b[$.PutNumbers(b, %s):]", s.expr)
		default:
			e.line("for %s := range %s {", s.index, s.expr)
			e.encode(s.body)
			e.line("}")
		}
	}
}

func (e *emitter) put(v placed) {
	size := v.from.minSize()
	bits, at := 8*size, span(v.offset, size)
	switch class := scalars[v.from.Kind].class; {
	case v.from.Kind == kindArray:
		e.line("$.PutNumbers(%s, %s[:])", at, v.expr)
	case class == boolean:
		e.line("b[%d] = $.Byte($bool(%s))", v.offset, v.expr)
	case class == float:
		e.line("$.PutFloat%d(%s, %s(%s))", bits, at, e.builtin(v.from.Kind), v.expr)
	case class == complexNumber:
		e.line("$.PutFloat%d(%s, %s(%s))", bits/2, span(v.offset, size/2), e.builtinOr("real", fmt.Sprint("Real", bits/2)), v.expr)
		e.line("$.PutFloat%d(%s, %s(%s))", bits/2, span(v.offset+size/2, size/2), e.builtinOr("imag", fmt.Sprint("Imag", bits/2)), v.expr)
	case size == 1:
		e.line("b[%d] = $byte(%s)", v.offset, v.expr)
	default:
		e.line("$.Put%d(%s, %s(%s))", bits, at, e.builtin(fmt.Sprint("uint", bits)), v.expr)
	}
}
