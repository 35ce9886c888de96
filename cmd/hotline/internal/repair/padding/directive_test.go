package padding

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseDirective(t *testing.T) {
	for args, want := range map[string]*Directive{
		"":                         {},
		" a,b\tfrom c, nil // why": {Fields: []string{"a", "b"}, From: []string{"c", "nil"}},
		" from from to line=64":    {Fields: []string{"from"}, From: []string{"to"}, Line: 64},
		" a from":                  nil,
		" a.b":                     nil,
		" line=100":                nil,
	} {
		got, err := ParseDirective(Isolate + args)
		if (err != nil) != (want == nil) || want != nil && !cmp.Equal(*want, got) {
			t.Errorf("%q: got %+v, %v", args, got, err)
		}
	}
}

func FuzzDirective(f *testing.F) {
	f.Add("a, b from c line=64")
	f.Fuzz(func(t *testing.T, args string) {
		d, err := ParseDirective(Isolate + " " + args)
		if err != nil {
			return
		}
		if again, err := ParseDirective(d.String()); err != nil || !cmp.Equal(d, again) {
			t.Errorf("%q prints as %q, which reads as %+v, %v", args, d, again, err)
		}
	})
}
