package padding

import (
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// Isolate begins the comment that asks "hotline vet" to keep data apart.
const Isolate = "//hotline:isolate"

// NilCheck stands in a directive for the compiler's nil check, which reads a
// struct's first byte.
const NilCheck = "nil"

// A Directive is a parsed comment of the form
//
//	//hotline:isolate [FIELDS [from FIELDS]] [line=BYTES] [// remark]
type Directive struct {
	Fields []string // if empty, the declaration that bears the comment
	From   []string // if empty, all other fields
	Line   int64    // if zero, [Line]
}

// IsDirective reports whether a comment is an isolate directive, well-formed or not.
func IsDirective(comment string) bool {
	rest, ok := strings.CutPrefix(comment, Isolate)
	return ok && (rest == "" || rest[0] == ' ' || rest[0] == '\t')
}

// ParseDirective parses a comment that [IsDirective].
func ParseDirective(comment string) (Directive, error) {
	var d Directive
	args, _, _ := strings.Cut(strings.TrimPrefix(comment, Isolate), "//")
	list := &d.Fields
	for word := range strings.FieldsSeq(strings.ReplaceAll(args, ",", " ")) {
		size, isLine := strings.CutPrefix(word, "line=")
		switch {
		case isLine:
			n, err := strconv.ParseInt(size, 10, 64)
			if err != nil || !slices.Contains([]int64{32, 64, 128, 256}, n) {
				return Directive{}, fmt.Errorf("line must be 32, 64, 128 or 256, not %q", size)
			}
			d.Line = n
		case word == "from" && list == &d.Fields && len(d.Fields) > 0:
			list = &d.From
		case !token.IsIdentifier(word) || word == "_":
			return Directive{}, fmt.Errorf("%q is not a field's name", word)
		default:
			*list = append(*list, word)
		}
	}
	if list == &d.From && len(d.From) == 0 {
		return Directive{}, errors.New(`no field follows "from"`)
	}
	return d, nil
}

func (d Directive) String() string {
	s := Isolate
	if len(d.Fields) > 0 {
		s += " " + strings.Join(d.Fields, ", ")
	}
	if len(d.From) > 0 {
		s += " from " + strings.Join(d.From, ", ")
	}
	if d.Line != 0 {
		s += fmt.Sprintf(" line=%d", d.Line)
	}
	return s
}
