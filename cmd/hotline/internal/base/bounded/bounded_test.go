package bounded

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

type large struct{ Bytes [1 << 20]byte }

type inner struct {
	Values []large `json:"values,omitempty"`
}

type document struct {
	inner
	Name     string
	Pointers []*large
	ByName   map[string]*large
	Numbers  []int
	Next     *document
}

func TestSmallTextForMuchMemoryIsRefused(t *testing.T) {
	many := func(element string) string { return "[" + strings.Repeat(element+",", 600) + element + "]" }
	for text, tooLarge := range map[string]bool{
		`{"values":` + many("{}") + `}`:                            true,
		`{"values":` + many("0") + `}`:                             true,
		`{"VALUES":` + many("null") + `}`:                          true,
		`{"\u0076alues":` + many("{}") + `}`:                       true,
		`{"Name":"\\\"]}\\","Pointers":` + many("{}") + `}`:        true,
		`{"Next":{"Next":{"values":` + many("{}") + `}}}`:          true,
		`{"ByName":{` + strings.Repeat(`"a":{},`, 600) + `"":{}}}`: true,
		`{"Numbers":` + many("1") + `,"values":[{}]}`:              false,
		`{"Numbers":[` + strings.Repeat("1,", maxElements) + `1]}`: true,
		`{"other":` + many("{}") + `}`:                             false,
		`{"Name":"\",\"values\":` + many("{}") + `"}`:              false,
	} {
		if err := Unmarshal([]byte(text), new(document)); errors.Is(err, ErrTooLarge) != tooLarge || !tooLarge && err != nil {
			t.Errorf("%.40s: %v", text, err)
		}
	}
}

func TestLongTextIsRefused(t *testing.T) {
	var member bytes.Buffer
	z := gzip.NewWriter(&member)
	_, _ = z.Write(make([]byte, 1<<20))
	z.Close()
	if err := ReadJSON(bytes.NewReader(bytes.Repeat(member.Bytes(), maxText>>20+1)), new(document)); !errors.Is(err, ErrTooLarge) {
		t.Error(err)
	}
}

func FuzzMemory(f *testing.F) {
	f.Add(`{"Name":"\\\"","Numbers":[1,2],"Next":{"numbers":[3]}}`)
	type numbers struct {
		Name    string
		Numbers []int64
		Next    *numbers
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, held := new(numbers), 0
		estimate, _ := memory([]byte(text), reflect.TypeOf(v))
		for _ = json.Unmarshal([]byte(text), v); v != nil; v = v.Next {
			held += 16 * len(v.Numbers)
		}
		if estimate < held {
			t.Errorf("estimated %d bytes, for at least %d", estimate, held)
		}
	})
}
