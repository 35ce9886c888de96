package effect

import (
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/container/intsets"
	"golang.org/x/tools/go/ssa"
)

// A rule describes functions of the standard library. They may read all that their
// arguments lead to, call those that are functions, and keep none. Unless the
// rule says otherwise they write nothing, and a result may point into any argument.
type rule struct {
	names   *regexp.Regexp
	writes  int  // the argument that they write, counting from 1 with the receiver
	also    int  // another
	aliases int  // the only argument that a result may point into, or copies
	total   bool // they never panic
	clock   bool
	prints  bool // they look for methods on their arguments
}

// copies, as a rule's aliases, says that the results are new.
const copies = -1

// names matches functions as "path.Name", and methods as "path.Type.Name".
func names(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.ReplaceAll(strings.Join(patterns, "|"), ".", `\.`) + `)$`)
}

var hashes = names(`crypto/(md5|sha1|sha256|sha512).New\w*`, `hash/fnv.New\w+`, `hash/(adler32|crc32|crc64).New\w*`)

// The first rule that matches holds.
var rules = []rule{
	{names: names(`time.(Now|Since|Until)`), clock: true, total: true},
	{names: hashes, aliases: copies, total: true},
	{names: names(`hash.Write`, `hash.Reset`), writes: 1, total: true},
	{names: names(`hash.Sum`), writes: 2, aliases: 2, total: true},
	{names: names(`hash.(Sum32|Sum64|Size)`), total: true},

	{names: names(`fmt.(Sprint(f|ln)?|Errorf)`, `encoding/json.Marshal(Indent)?`), prints: true, aliases: copies, total: true},
	{names: names(`fmt.Append(f|ln)?`), prints: true, writes: 1, aliases: 1, total: true},
	{names: names(`fmt.Fprint(f|ln)?`, `io.WriteString`), prints: true, writes: 1, total: true},

	{names: names(`(strings.Builder|bytes.Buffer).(Write(Byte|Rune|String)?|Reset)`), writes: 1, total: true},
	{names: names(`(strings.Builder|bytes.Buffer).(Grow|Truncate)`), writes: 1},
	{names: names(`(strings.Builder|bytes.Buffer).(String|Len|Bytes)`), total: true},
	{names: names(`bytes.Buffer.Read`), writes: 1, also: 2},

	{names: names(`strconv.Append\w+`, `unicode/utf8.(AppendRune|EncodeRune)`, `encoding/hex.(Append\w+|Encode|Decode)`,
		`encoding/binary.(Append|Put)(Uv|V)arint`, `slices.(Sort\w*Func|Sort|Reverse|Compact)`, `sort.(Ints|Strings|Float64s|Slice|SliceStable)`), writes: 1, aliases: 1},
	{names: names(`encoding/binary.(little|big|native)Endian.(Put|Append)\w+`, `encoding/base(32|64).Encoding.(Append\w+|Encode|Decode)`,
		`(time.Time|net/netip.(Addr|Prefix)).Append\w+`), writes: 2, aliases: 2},

	{names: names(`(bytes|slices|maps).Clone`, `bytes.(Join|To(Upper|Lower)|Replace(All)?)`), aliases: copies, total: true},
	{names: names(`(strings|bytes).(Repeat|NewReplacer)`, `strconv.Format(Float|Complex)`, `math/bits.(Div|Rem)\d*`, `time.(Date|Time.In)`,
		`encoding/binary.(little|big|native)Endian.Uint\d+`, `slices.(Min|Max)(Func)?`, `net/netip.Addr.As4`, `strconv.Format(Int|Uint)`,
		`slices.((Contains|Index|Equal|Compare|BinarySearch|IsSorted)(Func)?)`, `maps.Equal(Func)?`, `sort.(Search\w*|Find)`,
		`regexp.(MustCompile|Compile)(POSIX)?`, `regexp.Regexp.(Match(String)?|Find(All)?(String)?(Submatch)?(Index)?|Replace\w+|Split|String|NumSubexp|SubexpIndex)`,
		`hash/(crc32|crc64).(Checksum|Update)`, `hash/maphash.(String|Bytes)`)},
	{names: names(`(strings|bytes|strconv|math|math/bits|unicode|unicode/utf8|path|cmp|html).[A-Z]\w*`, `strings.Replacer.Replace`, `errors.New`,
		`path/filepath.(Base|Clean|Dir|Ext|Join)`, `net/url.(Path|Query)(Escape|Unescape)`, `net.(SplitHostPort|JoinHostPort|IP.(Equal|String)|IPNet.Contains)`,
		`net/netip.(Parse\w+|(Addr|Prefix).(Is\w+|Contains|Overlaps|Compare|Less|String|Bits|Addr))`,
		`encoding/hex.(EncodeToString|DecodeString|(En|De)codedLen)`, `encoding/base(32|64).Encoding.(EncodeToString|DecodeString|(En|De)codedLen)`,
		`encoding/binary.(Uv|V)arint`, `crypto/(md5|sha1|sha256|sha512).Sum\w*`, `hash/(adler32.Checksum|crc32.ChecksumIEEE)`,
		`time.(Duration.\w+|Unix\w*|Time.(Add|Sub|After|Before|Equal|Compare|IsZero|Unix\w*|UTC|Format|String|Truncate|Round|Year|Month|Day|Hour|Minute|Second))`), total: true},
}

// Name returns the name of the function that c calls, as "path.Name" or
// "path.Type.Name", or "" if that is not known.
func Name(c *ssa.CallCommon) string {
	callee := c.StaticCallee()
	if _, closure := c.Value.(*ssa.MakeClosure); callee == nil || closure {
		return ""
	}
	fn, ok := callee.Object().(*types.Func)
	if !ok || fn.Pkg() == nil {
		return ""
	}
	name := fn.Pkg().Path() + "."
	if recv := fn.Signature().Recv(); recv != nil {
		t := types.Unalias(recv.Type())
		if p, ok := t.(*types.Pointer); ok {
			t = types.Unalias(p.Elem())
		}
		named, ok := t.(*types.Named)
		if !ok || callee.Signature.Recv() == nil || !types.Identical(callee.Signature.Recv().Type(), recv.Type()) && callee.Origin() == nil {
			return "" // a wrapper, whose first argument is something else
		}
		name += named.Obj().Name() + "."
	}
	return name + fn.Name()
}

// Known reports whether c calls a function of the standard library that keeps none of its arguments.
func Known(c *ssa.CallCommon) bool {
	r, _ := ruleFor(c)
	return r != nil
}

// ruleFor returns the rule for a call, and its arguments with the receiver.
func ruleFor(c *ssa.CallCommon) (*rule, []ssa.Value) {
	name, args := Name(c), c.Args
	if c.IsInvoke() && isHash(c.Value) {
		name, args = "hash."+c.Method.Name(), append([]ssa.Value{c.Value}, args...)
	}
	if strings.HasPrefix(name, "sort.Slice") {
		if boxed, ok := args[0].(*ssa.MakeInterface); ok {
			args = []ssa.Value{boxed.X, args[1]}
		}
	}
	i := slices.IndexFunc(rules, func(r rule) bool { return r.names.MatchString(name) })
	if i < 0 {
		return nil, nil
	}
	r := &rules[i]
	for i, arg := range args {
		switch {
		case isHash(arg):
		case r.prints && i+1 == r.writes && types.IsInterface(arg.Type()):
			if boxed, ok := arg.(*ssa.MakeInterface); !ok || !isNamed(boxed.X.Type(), "*strings.Builder", "*bytes.Buffer") {
				return nil, nil
			}
		case r.prints && !printable(arg), !r.prints && types.IsInterface(arg.Type()):
			return nil, nil
		}
	}
	return r, args
}

func isHash(v ssa.Value) bool {
	if changed, ok := v.(*ssa.ChangeInterface); ok {
		v = changed.X
	}
	call, ok := v.(*ssa.Call)
	return ok && hashes.MatchString(Name(call.Common()))
}

// isTable reports whether addr is a variable of the standard library that is used as a constant.
func isTable(addr ssa.Value) bool {
	g, ok := addr.(*ssa.Global)
	return ok && slices.Contains([]string{"encoding/base32", "encoding/base64", "encoding/binary", "hash/crc32"}, g.Pkg.Pkg.Path())
}

// Elements returns the values in v, if it is the slice that the compiler makes of a call's last arguments.
func Elements(v ssa.Value) (values []ssa.Value, ok bool) {
	slice, ok := v.(*ssa.Slice)
	if !ok {
		return nil, isConst(v)
	}
	array, ok := slice.X.(*ssa.Alloc)
	if !ok || array.Comment != "varargs" {
		return nil, false
	}
	for _, use := range *array.Referrers() {
		if element, ok := use.(*ssa.IndexAddr); ok {
			values = append(values, (*element.Referrers())[0].(*ssa.Store).Val)
		}
	}
	return values, true
}

// printable reports whether formatting v runs none of the program's code.
func printable(v ssa.Value) bool {
	switch v := v.(type) {
	case *ssa.Const:
		return v.IsNil() || plain(v.Type(), nil)
	case *ssa.MakeInterface:
		return plain(v.X.Type(), nil)
	case *ssa.ChangeInterface:
		return isSentinel(v.X)
	}
	if values, ok := Elements(v); ok {
		return !slices.ContainsFunc(values, func(v ssa.Value) bool { return !printable(v) })
	}
	return plain(v.Type(), nil)
}

// isSentinel reports whether v is read from a variable that is declared with errors.New.
func isSentinel(v ssa.Value) bool {
	load, ok := v.(*ssa.UnOp)
	if !ok || load.Op != token.MUL {
		return false
	}
	g, ok := load.X.(*ssa.Global)
	if !ok || g.Pkg.Func("init") == nil {
		return false
	}
	for _, b := range g.Pkg.Func("init").Blocks {
		for _, instr := range b.Instrs {
			if s, ok := instr.(*ssa.Store); ok && s.Addr == g {
				call, ok := s.Val.(*ssa.Call)
				return ok && Name(call.Common()) == "errors.New"
			}
		}
	}
	return false
}

func plain(t types.Type, seen []types.Type) bool {
	if slices.Contains(seen, t) || isNamed(t, "time.Time", "time.Duration") {
		return true
	}
	seen = append(seen, t)
	for _, name := range strings.Fields("String GoString Error Format MarshalJSON MarshalJSONTo MarshalText AppendText IsZero") {
		if m, _, _ := types.LookupFieldOrMethod(t, true, nil, name); m != nil {
			if _, method := m.(*types.Func); method {
				return false
			}
		}
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return true
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return !plain(f.Type(), seen) })
	case *types.Map:
		return plain(t.Key(), seen) && plain(t.Elem(), seen)
	case interface{ Elem() types.Type }:
		return plain(t.Elem(), seen)
	}
	return false
}

// standard does what a rule says.
func (s step) standard(r *rule, args []ssa.Value) {
	s.Clock, s.Risky = r.clock, !r.total
	all := s.reach(s.union(args))
	for i, arg := range args {
		if _, callback := arg.Type().Underlying().(*types.Signature); callback {
			s.callBack(arg, args)
			continue
		}
		s.inspect(arg)
		if i+1 != r.writes && i+1 != r.also {
			continue
		}
		if _, slice := arg.Type().Underlying().(*types.Slice); slice {
			s.writeAt(arg)
		} else { // a writer, which has memory of its own
			s.write(s.reach(s.pointees(arg)), kindsIn(arg.Type(), true))
			s.store(s.pointees(arg), s.object())
		}
	}
	results := s.instr.(*ssa.Call).Call.Signature().Results()
	for i := range results.Len() {
		t := results.At(i).Type()
		s.result(i, s.object())
		switch {
		case !Points(t), types.IsInterface(t) && r.aliases == 0 && t.String() == "error":
		case r.aliases > 0:
			s.result(i, s.pointees(args[r.aliases-1]))
		case r.aliases == 0:
			s.result(i, all)
			s.store(s.object(), all)
		case !r.prints && elementsPoint(t):
			s.store(s.object(), s.held(s.union(args)))
		}
	}
}

// inspect reads all that v leads to.
func (s step) inspect(v ssa.Value) {
	if values, ok := Elements(v); ok {
		for _, v := range values {
			s.inspect(v)
		}
		return
	}
	if boxed, ok := v.(*ssa.MakeInterface); ok {
		v = boxed.X
	}
	switch {
	case isNamed(v.Type(), "*strings.Replacer", "*encoding/base32.Encoding", "*encoding/base64.Encoding"): // nothing changes these
	case elementsPoint(v.Type()):
		s.read(s.reach(s.pointees(v)), kindsAt(v.Type(), true))
	default:
		s.readAt(v)
	}
}

// callBack calls fn with any part of the other arguments.
func (s step) callBack(fn ssa.Value, args []ssa.Value) {
	if f, ok := fn.(*ssa.Function); ok && f.Object() != nil && f.Object().Pkg() != nil && slices.Contains([]string{"unicode", "cmp", "strings"}, f.Object().Pkg().Path()) {
		return
	}
	parts := s.reach(s.union(slices.DeleteFunc(slices.Clone(args), func(v ssa.Value) bool { return v == fn })))
	n := fn.Type().Underlying().(*types.Signature).Params().Len()
	for _, objects := range s.apply(fn, slices.Repeat([]*intsets.Sparse{parts}, n)) {
		s.read(s.reach(objects), allKinds)
	}
}
