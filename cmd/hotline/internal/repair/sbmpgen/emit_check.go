package sbmpgen

// A message is decoded in two passes. This, the first, proves that the second
// cannot fail, and adds up the strings so that they can be allocated together.

func (e *emitter) checkMethod(v planned) {
	e.line("// sbmpCheck%d validates what follows the header of a version %[1]d message, and", v.number)
	e.line("// returns the total length of its strings.")
	e.line("func (*%s) sbmpCheck%d(b []$byte) (text $int, err $error) {", e.typeName, v.number)
	if anyStep(v.steps, step.counted) {
		e.line("var n $uint32")
	}
	e.check(v.steps)
	e.line("if $len(b) > 0 {\nreturn 0, $.Trailing(%q, b)\n}", e.typeName)
	e.line("return text, $nil\n}\n")
}

func (e *emitter) check(steps []step) {
	for _, b := range blocks(steps) {
		e.checkRoom(b.size, b.last)
		for _, v := range b.values {
			e.checkValue(v)
		}
		s := b.tail
		if s != nil && s.counted() {
			e.line("n = $.Get32(%s)", b.countSpan())
		}
		e.advance(b.size)
		switch {
		case s == nil:
		case s.counted():
			e.checkCounted(*s)
		case fixed(s.body) && !anyStep(s.body, step.restricted):
			e.checkRoom(s.from.minSize(), s.path)
			e.advance(s.from.minSize())
		default:
			e.line("for range %d {", s.from.Len)
			e.check(s.body)
			e.line("}")
		}
	}
}

func (e *emitter) checkRoom(size int64, path string) {
	if size > 0 {
		e.line("if $len(b) < %d {\nreturn 0, $.Short(%q)\n}", size, path)
	}
}

func (e *emitter) checkCounted(s step) {
	e.line("if !$.Holds(b, n, %d) {\nreturn 0, $.BadCount(%q, n, b)\n}", s.elemSize(), s.path)
	if s.keepsString() {
		e.line("text += $int(n)")
	}
	if fixed(s.body) && !anyStep(s.body, step.restricted) {
		e.line("b = b[%s:]", times(e.builtin("int")+"(n)", s.elemSize()))
		return
	}
	e.line("for range n {")
	e.check(s.body)
	e.line("}")
}

func (e *emitter) checkValue(v placed) {
	switch {
	case !v.restricted():
	case v.from.Kind == "bool":
		e.line("if b[%d] > 1 {\nreturn 0, $.BadBool(%q, b[%[1]d])\n}", v.offset, v.path)
	default:
		word := "uint"
		if scalars[v.to.Kind].class == signed {
			word = "int"
		}
		e.line("if x := %s(%s); $.Narrow && %[1]s(%[3]s(x)) != x {\nreturn 0, $.BadInt(%q)\n}", e.builtin(v.to.Kind), e.get(v), e.builtin(word), v.path)
	}
}

// restricted reports whether s is a scalar for which not every bit pattern will do.
func (s step) restricted() bool {
	return s.from != nil && (s.from.Kind == "bool" || s.to != nil && s.to.isWord())
}

func (s step) keepsString() bool { return s.from != nil && s.to != nil && s.to.Kind == kindString }

// elemSize returns the least size of one of the things that s counts.
func (s step) elemSize() int64 {
	if s.from.Kind == kindString {
		return 1
	}
	return s.from.Elem.minSize()
}
