package bounded

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
)

const (
	// perValue is the least that any value is charged, which bounds the time too.
	perValue = 16
	// perMap is what the first entry of a map allocates, beside eight slots.
	perMap = 64
	// maxDepth is where encoding/json gives up.
	maxDepth = 10000
)

// A shape is what decoding into a type allocates.
type shape struct {
	once, each int // for an object or array, and for each of its elements
	elem       *shape
	fields     map[string]*shape
}

// unknown is the shape of a value that is skipped.
var unknown = &shape{}

type shapes map[reflect.Type]*shape

func (known shapes) of(t reflect.Type) *shape {
	if s := known[t]; s != nil {
		return s
	}
	s := new(shape)
	for known[t] = s; t.Kind() == reflect.Pointer; t = t.Elem() {
		s.once += int(t.Elem().Size())
	}
	// Slices and maps hold their old memory and their new while they grow.
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		s.each, s.elem = 2*int(t.Elem().Size()), known.of(t.Elem())
	case reflect.Map:
		slot := int(t.Key().Size() + t.Elem().Size())
		s.once, s.each, s.elem = s.once+perMap+8*slot, 3*slot, known.of(t.Elem())
	case reflect.Struct:
		s.fields = map[string]*shape{}
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.IsExported() && name != "-" {
				s.fields[cmp.Or(name, f.Name)] = known.of(f.Type)
			}
		}
	}
	return s
}

// field returns the shape for a quoted key, and a charge for the time that an inexact one takes.
func (s *shape) field(key []byte) (field *shape, charge int) {
	if f := s.fields[string(key[1:len(key)-1])]; f != nil {
		return f, 0
	}
	var text string
	_ = json.Unmarshal(key, &text) // the decoder reports a bad one
	for name, f := range s.fields {
		if strings.EqualFold(name, text) {
			field = f
		}
	}
	return cmp.Or(field, unknown), 16*perValue + len(key)
}

// memory estimates what decoding data into a t takes, up to maxMemory, and finds
// its longest list. It leaves errors of syntax to the decoder, which finds them
// before it allocates.
func memory(data []byte, t reflect.Type) (total, longest int) {
	type level struct {
		*shape
		object   bool
		elements int
	}
	var outer []level
	in, next, wantKey := level{shape: unknown}, shapes{}.of(t), false
	element := func() {
		next, wantKey = cmp.Or(in.elem, unknown), in.object
		in.elements++
		total, longest = total+max(in.each, perValue), max(longest, in.elements)
	}
	for i := 0; i < len(data) && total <= maxMemory && len(outer) <= maxDepth; i++ {
		switch c := data[i]; c {
		case '{', '[':
			outer, in = append(outer, in), level{shape: next, object: c == '{'}
			total += in.once
			element()
		case ',':
			element()
		case '}', ']':
			if len(outer) == 0 {
				return total, longest
			}
			in, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case '"':
			text := quoted(data[i:])
			if text == nil {
				return total, longest
			}
			charge := len(text)
			if wantKey && in.fields != nil {
				next, charge = in.field(text)
			}
			i, total, wantKey = i+len(text)-1, total+charge, false
		}
	}
	return total, longest
}

// quoted returns the string that data starts with, or nil if it has no end.
func quoted(data []byte) []byte {
	for end := 1; ; end++ {
		n := bytes.IndexByte(data[end:], '"')
		if n < 0 {
			return nil
		}
		end += n
		if slashes := end - len(bytes.TrimRight(data[:end], `\`)); slashes%2 == 0 {
			return data[:end+1]
		}
	}
}
