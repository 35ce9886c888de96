package cli

import (
	"os"
	"strings"
	"testing"
)

func TestGenCommandLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"go.mod": "module example.com/shop\n\ngo 1.26\n",
		"shop.go": `package shop
type Index struct{ ByName map[string]int }
//go:generate hotline gen
type Order struct{ ID int }
var size = new(Order).BinarySize()
`} {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("GOLINE", "3")
	for _, tc := range []struct {
		goFile, args string
		status       int
		want         string
	}{
		{"", "", 2, "name the struct with -type"},
		{"", "-type Order -version 65536", 2, "from 1 to 65535"},
		{"", "-type Order ./missing", 2, "missing"},
		{"", "-type Order,Index", 2, "shop.go:2: cannot encode Index.ByName"},
		{"", "-type Order -check", 1, "order_sbmp.json is out of date"},
		{"", "-type Order -check", 1, "order_sbmp.go is out of date"},
		{"shop.go", "", 0, ""},
		{"", ". -type Order -check", 0, ""},
	} {
		t.Setenv("GOFILE", tc.goFile)
		var out strings.Builder
		status := Main(strings.Fields("gen "+tc.args), nil, &out, &out)
		if status != tc.status || !strings.Contains(out.String(), tc.want) || tc.want == "" && out.Len() > 0 {
			t.Errorf("%q: status %d, want %d and %q in:\n%s", tc.args, status, tc.status, tc.want, &out)
		}
	}
}
