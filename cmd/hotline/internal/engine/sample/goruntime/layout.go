package goruntime

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// A Layout lists every variable and field of the Go runtime that hotline reads,
// and says where one program has them. To rely on another, add it here:
// TestLayout checks the list against each supported release of Go.
//
// The tag "go" gives the runtime's name. Where releases differ, it gives several,
// and the first that the program has is taken. The tag "since" gives the first
// release that has an [Optional].
type Layout struct {
	AllGs       Variable `go:"runtime.allgs"` // []*g
	AllM        Variable `go:"runtime.allm"`  // *m
	Procs       Variable `go:"runtime.gomaxprocs"`
	WaitReasons Variable `go:"runtime.waitReasonStrings"`     // [n]string
	Arenas      Variable `go:"runtime.mheap_" field:"arenas"` // [1]*[n]*heapArena

	G struct {
		Extent
		ID          Field    `go:"goid"`
		Status      Field    `go:"atomicstatus"`
		WaitReason  Field    `go:"waitreason"`
		Waiting     Field    `go:"waiting"`
		PC          Field    `go:"sched.pc"`
		SP          Field    `go:"sched.sp"`
		BP          Field    `go:"sched.bp"`
		SyscallPC   Field    `go:"syscallpc"`
		SyscallSP   Field    `go:"syscallsp"`
		SyscallBP   Optional `go:"syscallbp" since:"go1.23"`
		StackLo     Field    `go:"stack.lo"`
		StackHi     Field    `go:"stack.hi"`
		StartPC     Field    `go:"startpc"`
		GoPC        Field    `go:"gopc"`
		M           Field    `go:"m"`
		LockedM     Field    `go:"lockedm"`
		TrackingSeq Field    `go:"trackingSeq"`
		Param       Field    `go:"param"`
	} `go:"runtime.g"`

	M struct {
		Extent
		CurG    Field `go:"curg"`
		ProcID  Field `go:"procid"`
		G0      Field `go:"g0"`
		InCgo   Field `go:"incgo"`
		AllLink Field `go:"alllink"`
		VDSOSP  Field `go:"vdsoSP"`
		VDSOPC  Field `go:"vdsoPC"`
	} `go:"runtime.m"`

	Sudog struct {
		Extent
		G        Field `go:"g"`
		Chan     Field `go:"c.maybeTraceablePtr.vu c"`
		Elem     Field `go:"elem.vu elem"`
		WaitLink Field `go:"waitlink"`
		IsSelect Field `go:"isSelect"`
	} `go:"runtime.sudog"`

	Chan struct {
		Extent
		Count    Field `go:"qcount"`
		Capacity Field `go:"dataqsiz"`
		ElemSize Field `go:"elemsize"`
		ElemType Field `go:"elemtype"`
		Closed   Field `go:"closed"`
		RecvQ    Field `go:"recvq.first"` // *sudog
		SendQ    Field `go:"sendq.first"`
		Lock     Field `go:"lock.key"`
	} `go:"runtime.hchan"`

	Type struct {
		Extent
		Size     Field `go:"Size_"`
		PtrBytes Field `go:"PtrBytes"`
		Str      Field `go:"Str"`
	} `go:"internal/abi.Type"`

	Span struct {
		Extent
		Class      Field `go:"spanclass"`
		ElemSize   Field `go:"elemsize"`
		Start      Field `go:"startAddr"`
		Pages      Field `go:"npages"`
		Elems      Field `go:"nelems"`
		AllocCount Field `go:"allocCount"`
		State      Field `go:"state"`
		// LargeType came with the headers that give smaller objects' types.
		LargeType Optional `go:"largeType" since:"go1.22"`
	} `go:"runtime.mspan"`

	Arena struct {
		Extent
		Spans Array `go:"spans"` // [n]*mspan
	} `go:"runtime.heapArena"`
}

// A Variable is one of the runtime's package-level variables, or a field of one.
type Variable struct {
	Addr uint64 // in the process
	Size int64
}

// An Extent is how many bytes from the start of a struct hold all its listed fields.
type Extent int

// A Field is an integer, a boolean or a pointer in one of the runtime's structs.
type Field struct{ Offset, Size int64 }

// In returns the field's value, given a copy of its struct's whole [Extent].
func (f Field) In(record []byte) uint64 { return uintAt(record[f.Offset:f.Offset+f.Size], 0, f.Size) }

// An Optional is a field that only some releases have.
type Optional struct {
	field   Field
	Present bool
}

// In is like [Field.In], and also reports whether the program has the field.
func (o Optional) In(record []byte) (uint64, bool) { return o.field.In(record), o.Present }

// An Array is an array in one of the runtime's structs. It is outside the [Extent].
type Array struct{ Offset, Size int64 }

// NewLayout looks the list up in a program that runs at a distance of bias from
// where it was linked. The error names everything that is missing.
func NewLayout(info *debuginfo.Info, bias uint64) (*Layout, error) { return lookUp[Layout](info, bias) }

// NewProfileLayout is [NewLayout] for the heap profile.
func NewProfileLayout(info *debuginfo.Info, bias uint64) (*ProfileLayout, error) {
	return lookUp[ProfileLayout](info, bias)
}

func lookUp[L any](info *debuginfo.Info, bias uint64) (*L, error) {
	l := new(L)
	var missing []string
	for member, value := range reflect.ValueOf(l).Elem().Fields() {
		name := member.Tag.Get("go")
		if v, ok := value.Addr().Interface().(*Variable); !ok {
			missing = append(missing, fillStruct(value, name, info.Type(name))...)
		} else if *v, ok = findVariable(info.Global(name), member.Tag.Get("field"), bias); !ok {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("%w: %s", errMissing, strings.Join(missing, ", "))
	}
	return l, nil
}

var errMissing = errors.New("parts of the program's Go runtime cannot be found")

func findVariable(g *debuginfo.Global, field string, bias uint64) (Variable, bool) {
	if g == nil {
		return Variable{}, false
	}
	f := debuginfo.Field{Type: g.Type()}
	if field != "" {
		f = f.Type.Field(field)
	}
	return Variable{g.Addr + bias + uint64(f.Offset), f.Type.Size}, f.Type.Size > 0
}

func fillStruct(list reflect.Value, name string, t *debuginfo.Type) (missing []string) {
	const largestOffset = 16 << 20 // beyond which the description is damaged
	if t == nil {
		return []string{name}
	}
	var extent int64
	for member, value := range list.Fields() {
		if member.Anonymous {
			continue
		}
		f, found := findField(t, member.Tag.Get("go"))
		found = found && 0 <= f.Offset && f.Offset < largestOffset
		switch to := value.Addr().Interface().(type) {
		case *Array:
			*to, f = Array(f), Field{}
		case *Field:
			*to = f
		case *Optional:
			if !found {
				continue
			}
			*to = Optional{f, true}
		}
		if !found || f.Size > wordSize {
			missing = append(missing, name+"."+member.Tag.Get("go"))
		}
		extent = max(extent, f.Offset+f.Size)
	}
	list.FieldByName("Extent").SetInt(extent)
	return missing
}

// findField returns the first of some paths, such as "sched.pc", that t has.
func findField(t *debuginfo.Type, paths string) (Field, bool) {
	for path := range strings.FieldsSeq(paths) {
		inner, offset := t, int64(0)
		for name := range strings.SplitSeq(path, ".") {
			f := inner.Field(name)
			inner, offset = f.Type, offset+f.Offset
		}
		if inner.Size > 0 {
			return Field{offset, inner.Size}, true
		}
	}
	return Field{}, false
}
