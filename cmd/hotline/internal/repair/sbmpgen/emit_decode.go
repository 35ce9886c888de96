package sbmpgen

import (
	"fmt"
	"go/types"
)

func (e *emitter) decodeMethod(v planned) {
	e.line("// sbmpDecode%d sets v from a version %[1]d message.", v.number)
	e.line("func (v *%s) sbmpDecode%d(message []$byte) $error {", e.typeName, v.number)
	e.line("b := message[2:]")
	if anyStep(v.steps, step.keepsString) {
		e.line("total, err := v.sbmpCheck%d(b)\nif err != $nil {\nreturn err\n}", v.number)
		e.line("text := $.Text{Left: total}")
	} else {
		e.line("if _, err := v.sbmpCheck%d(b); err != $nil {\nreturn err\n}", v.number)
	}
	if anyStep(v.steps, step.counted) {
		e.line("var n $int")
	}
	e.decode(v.steps)
	e.line("return $nil\n}\n")
}

func (e *emitter) decode(steps []step) {
	for _, b := range blocks(steps) {
		e.enter(b)
		for _, v := range b.values {
			e.set(v)
		}
		s := b.tail
		if s != nil && s.counted() {
			e.line("n = $int($.Get32(%s))", b.countSpan())
		}
		e.advance(b.size)
		switch {
		case s == nil:
		case s.to == nil:
			e.skip(*s)
		case s.keepsString():
			e.line("$.SetString(&%s, &text, b[:n])\nb = b[n:]", s.expr)
		case s.bulk():
			e.line("$.ResizeNumbers(&%s, n, message)\nb = b[$.GetNumbers(%[1]s, b):]", s.expr)
		default:
			if s.counted() {
				e.line("$.Resize(&%s, n)", s.expr)
			}
			e.loop(*s)
		}
	}
}

// loop decodes each element of s.
func (e *emitter) loop(s step) {
	if anyStep(s.body, func(s step) bool { return s.to != nil }) {
		e.line("for %s := range %s {", s.index, s.expr)
	} else {
		e.line("for range %s {", s.expr)
	}
	e.decode(s.body)
	e.line("}")
}

// skip passes over a string, slice or array that the struct has lost.
func (e *emitter) skip(s step) {
	count := "n"
	if !s.counted() {
		count = fmt.Sprint(s.from.Len)
	}
	if fixed(s.body) {
		e.line("b = b[%s:]", times(count, s.elemSize()))
		return
	}
	e.line("for range %s {", count)
	e.decode(s.body)
	e.line("}")
}

func (e *emitter) set(v placed) {
	switch {
	case v.to == nil:
	case v.from == nil:
		e.line("$.Zero(&%s)", v.expr)
	case v.from.Kind == kindArray:
		e.line("$.GetNumbers(%s[:], %s)", v.expr, span(v.offset, v.from.minSize()))
	case v.from.Kind == "bool" || isPredeclared(v.to.goType, v.from.Kind):
		e.line("%s = %s", v.expr, e.get(v))
	case scalars[v.from.Kind].class == complexNumber:
		e.line("$.SetComplex(&%s, %s)", v.expr, e.get(v))
	default:
		e.line("$.Set(&%s, %s)", v.expr, e.get(v))
	}
}

func isPredeclared(t types.Type, name string) bool {
	return types.Identical(t, types.Universe.Lookup(name).Type())
}

// get returns the expression for a scalar on the wire, of the type that its kind names.
func (e *emitter) get(v placed) string {
	kind := scalars[v.from.Kind]
	read := func(what string, offset, size int64) string {
		if size == 1 {
			return fmt.Sprintf("b[%d]", offset)
		}
		return fmt.Sprintf("%s.Get%s%d(%s)", e.wire(), what, 8*size, span(offset, size))
	}
	switch kind.class {
	case boolean:
		return read("", v.offset, 1) + " != 0"
	case signed:
		return e.builtin(v.from.Kind) + "(" + read("", v.offset, kind.size) + ")"
	case float:
		return read("Float", v.offset, kind.size)
	case complexNumber:
		half := kind.size / 2
		return e.builtinOr("complex", fmt.Sprint("Pair", 8*half)) + "(" + read("Float", v.offset, half) + ", " + read("Float", v.offset+half, half) + ")"
	default:
		return read("", v.offset, kind.size)
	}
}
