package exposure

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	fset    = token.NewFileSet()
	imports = importer.ForCompiler(fset, "gc", nil)
)

// find looks for the exposure of hot in a package with the given declarations.
// It may have type errors, as a package with its files for other builds does.
func find(t *testing.T, decls string, beyond Beyond) string {
	t.Helper()
	src := "package p\n"
	for _, name := range strings.Fields("container/heap container/list context encoding/binary encoding/json fmt log log/slog reflect slices sync sync/atomic testing text/template unsafe C") {
		if regexp.MustCompile(`\b` + path.Base(name) + `\.`).MatchString(decls) {
			src += fmt.Sprintf("import %q\n", name)
		}
	}
	f, err := parser.ParseFile(fset, "p.go", src+"type hot struct{ a, b int64 }\n"+decls, 0)
	if err != nil {
		t.Fatal(err)
	}
	info := &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Instances: map[*ast.Ident]types.Instance{}, Implicits: map[ast.Node]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
	}
	pkg, _ := (&types.Config{Importer: imports, FakeImportC: true, Error: func(err error) {
		if !strings.Contains(decls, "// has errors") {
			t.Errorf("%v in\n%s", err, decls)
		}
	}}).Check("example.com/p", fset, []*ast.File{f}, info)
	hot := pkg.Scope().Lookup("hot").Type().Underlying()
	found, _ := New(fset, []Package{{pkg, info, []*ast.File{f}}}, beyond).Find(func(t types.Type) bool { return t.Underlying() == hot }, false)
	if found == nil {
		return ""
	}
	if !found.At.IsValid() {
		t.Errorf("%q has no position, in\n%s", found.What, decls)
	}
	return found.What
}

// code makes declarations of "statements | declarations". The statements have h, a hot.
func code(text string) string {
	body, decls, _ := strings.Cut(text, " | ")
	return "func f(h hot) {\n" + body + "\n}\n" + decls
}

func TestExposed(t *testing.T) {
	for want, cases := range map[string][]string{
		"printed by": {
			`fmt.Println(h)`,
			`fmt.Println(&h)`,
			`log.Printf("%d%% %+v", 1, []hot{h})`,
			`slog.Info("", "k", h)`,
			`fmt.Println(map[hot]int{})`,
			`fmt.Println(struct{ hot }{h})`,
			`fmt.Printf("%s", struct{ p *hot }{&h})`,
			`fmt.Printf("%#v", h) | func (hot) String() string { return "" }`,
			`fmt.Print(h) | func (*hot) String() string { return "" }`,
			`fmt.Print(twin(h)) | type twin hot`,
			`logf("%v", h) | func logf(f string, args ...any) { log.Printf(f, args...) }`,
			`p := fmt.Println; p(h)`,
			`c := make(chan any); go func() { c <- h }(); for v := range c { fmt.Print(v) }`,
			`c := make(chan any); d := c; d <- h; v, _ := <-c; fmt.Print(v)`,
			`m := map[any]int{}; m[h]++; fmt.Print(m)`,
			`m := map[any]int{}; m[h] = 1; for k := range m { fmt.Print(k) }`,
			`var v any; set(&v, h); fmt.Print(v) | func set(p *any, v any) { *p = v }`,
			`m := map[int]any{}; var x any = m; y := x; y.(map[int]any)[0] = h; fmt.Print(m)`,
			`fmt.Print(append([]any(nil), 1, h)...)`,
			`s := make([]any, 1); copy(s, []any{h}); fmt.Print(s[0])`,
			`fmt.Print(box{h}) | type box struct{ v any }`,
			`fmt.Print([]*box{{v: h}}[0].v) | type box struct{ v any }`,
			`fmt.Print(b(a{h}).v) | type a struct{ v any }; type b struct{ v any }`,
			`fmt.Print(two(h)) | func two(h hot) (int, any) { return 0, h }`,
			`show(h) | func show[T any](v T) { fmt.Print(v) }`,
			`show[hot]() | func show[T any]() { var v []T; fmt.Print(v) }`,
			`show[any](h) | func show[T any](v T) { fmt.Print(&v) }`,
			`outer(h) | func outer[T any](v T) { inner([]T{v}) }; func inner[U any](u U) { fmt.Print(u) }`,
			`call(func() any { return h }) | func call[F ~func() any](f F) { fmt.Print(f()) }`,
			`new(cell[hot]).show() | type cell[T any] struct{ v T }; func (c *cell[U]) show() { fmt.Print(c.v) }`,
			`var l logger = out{}; l.put(h) | type logger interface{ put(any) }; type out struct{}; func (out) put(v any) { fmt.Print(v) }`,
			`var l interface{ Print(...any) } = log.Default(); l.Print(h)`,
			`var g interface{ get() any } = &h; fmt.Print(g.get()) | func (h *hot) get() any { return *h }`,
			`out.put(out{}, h) | type out struct{}; func (out) put(v any) { fmt.Print(v) }`,
			`all{h}.show() | type all []any; func (a all) show() { fmt.Print(a[0]) }`,
			`each(h, func(v any) { fmt.Print(v) }) | func each(h hot, f func(any)) { f(h) }`,
			`for v := range func(yield func(any) bool) { yield(h) } { fmt.Print(v) }`,
			`switch v := any(h).(type) { case int: default: fmt.Print(v) }`,
			`var m sync.Map; m.Store(1, h); m.Range(func(_, v any) bool { fmt.Print(v); return true })`,
			`p := sync.Pool{New: func() any { return h }}; fmt.Print(p.Get())`,
			`var v atomic.Value; v.Store(h); fmt.Print(v.Load())`,
			`fmt.Print(context.WithValue(context.TODO(), 1, h).Value(1))`,
			`l := list.New(); l.PushBack(h); fmt.Print(l.Front().Value)`,
			`heap.Push(q{}, h) | type q struct{ heap.Interface }; func (q) Push(v any) { fmt.Print(v) }`,
			`fmt.Print(slices.Clone([]any{h}))`,
			`fmt.Print(reflect.ValueOf([]*hot{&h}).Index(0).Interface())`,
			"show(h) | func show(any) {}; func show(v any) { fmt.Print(v) } // has errors",
			"fmt.Print(os{}) | type os struct{}; type os struct{ h hot } // has errors",
		},
		"panic":           {`panic(h)`},
		"encoding/binary": {`binary.Size(&h)`, `get(h) | func get[T any](v T) { binary.Read(nil, nil, &v) }`},
		"reflect.": {
			`reflect.ValueOf(&h).Elem().Field(1)`,
			`reflect.TypeFor[hot]().NumField()`,
			`reflect.TypeOf(struct{ p *hot }{}).Field(0)`,
			`reflect.VisibleFields(reflect.TypeOf(h))`,
			`reflect.ValueOf(func() hot { return h }).Call(nil)[0].NumField()`,
		},
		"size taken by reflect": {`size(reflect.TypeOf(h)) | func size(t reflect.Type) uintptr { return t.Size() }`, `reflect.TypeOf(&h).Elem().Size()`},
		"template":              {`template.New("").Execute(nil, source{}) | type source struct{}; func (source) Get() (h hot) { return }`},
		"unsafe.Sizeof":         {`_ = unsafe.Sizeof([2]hot{})`, `size(h) | func size[T any](v T) uintptr { return unsafe.Sizeof(v) }`},
		"another type": {
			`c := make(chan unsafe.Pointer); c <- unsafe.Pointer(&h); _ = (*[16]byte)(<-c)`,
			`raw(&h) | func raw[T any](p *T) *byte { return (*byte)(unsafe.Pointer(p)) }`,
			`var v any = h; _ = (*[2]uintptr)(unsafe.Pointer(&v))`,
		},
		"arithmetic": {`p := uintptr(unsafe.Pointer(&h)); p += 8`},
		"assembly":   {`asm(h) | func asm(any)`, ` | func asm(*struct{ p *hot })`},
		"into C":     {`C.f(unsafe.Pointer(&h))`, "windows.Dump(h) // has errors"},
	} {
		for _, c := range cases {
			if got := find(t, code(c), Beyond{}); !strings.Contains(got, want) {
				t.Errorf("got %q, want %q, for\n%s", got, want, c)
			}
		}
	}
}

func TestNotExposed(t *testing.T) {
	for _, c := range []string{
		`fmt.Println(h.a, h == hot{}, map[hot]int{}[h])`,
		`fmt.Printf("%T %p", h, &h)`,
		`fmt.Println(struct{ p *hot }{&h}, []*hot{&h}, make(chan hot))`,
		`fmt.Printf("%d %v", 1, h) | func (hot) String() string { return "" }`,
		`json.Marshal(h)`,
		`reflect.DeepEqual(h, h)`,
		`_ = reflect.ValueOf(h).Kind()`,
		`reflect.TypeFor[*hot]().Size()`,
		`new(testing.T).Errorf("%v", h); testing.TB(nil).Log(h)`,
		`var v any = h; fmt.Print(v.(hot).a)`,
		`var v any = h; if err, ok := v.(error); ok { fmt.Printf("%#v", err) }`,
		`switch v := any(h).(type) { case fmt.Stringer: fmt.Printf("%#v", v); case hot: _ = v }`,
		`a, b := []any{h}, []any{1}; fmt.Print(len(a), b)`,
		`var p sync.Pool; p.Put(&h); p.Get().(*hot).a++`,
		`slices.SortFunc([]hot{h}, func(a, b hot) int { return 0 })`,
		`var p atomic.Pointer[hot]; p.Store(&h)`,
		`var c counter = &h; c.add(); fmt.Print(any(1)) | type counter interface{ add() }; func (h *hot) add() { h.a++ }`,
		`keep(h); show(1) | func keep[T any](T) {}; func show[T any](v T) { fmt.Print(v) }`,
		`var p unsafe.Pointer; atomic.StorePointer(&p, unsafe.Pointer(&h)); _ = (*hot)(atomic.LoadPointer(&p))`,
		`_ = uintptr(unsafe.Pointer(&h)) >> 6 % 8`,
		`_ = unsafe.Sizeof(&h) | type padded struct { hot; _ [64 - unsafe.Sizeof(hot{})]byte }`,
		`var l loop; l = append(l, l); fmt.Print(l) | type loop []loop`,
	} {
		if got := find(t, code(c), Beyond{}); got != "" {
			t.Errorf("got %q for\n%s", got, c)
		}
	}
}

func TestCodeBeyondThePackage(t *testing.T) {
	beyond := Beyond{Importers: true, Mention: func(name string) string { return map[string]string{"shared": "p_plan9.go"}[name] }}
	for decls, want := range map[string]string{
		`func New() *hot { return nil }`:                      "exported New",
		`type Table struct{ rows []hot }`:                     "exported Table",
		`func Get() any { return hot{} }`:                     "exported Get",
		`func Each(f func(any)) { f(hot{}) }`:                 "exported Each",
		`type T int; func (T) Get() any { return hot{} }`:     "exported T",
		`var shared []hot`:                                    "p_plan9.go",
		`func f(l interface{ Log(any) }) { l.Log(hot{}) }`:    "method Log",
		`var all []hot; func Sum() int64 { return all[0].a }`: "",
	} {
		if got := find(t, decls, beyond); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q, for\n%s", got, want, decls)
		}
	}
}
