package registry

import (
	"bytes"
	"flag"
	"fmt"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/txtar"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

var update = flag.Bool("update", false, "rewrite each case's want.diff")

// A testCase is the file PATTERN/testdata/NAME.txtar. It holds the package
// example.com/work, with any tests and packages below it, and begins with a
// sentence about it. Every line is hot, except in cold.go.
//
// If NAME begins with "trap-", the pattern must change nothing. If a line has the
// comment "// in the way", the pattern must also name that line.
//
// Otherwise the pattern must offer the changes in want.diff, which -update writes,
// and the package's tests must pass under the race detector with each of them.
type testCase struct {
	*txtar.Archive
	pattern    pattern.Pattern
	file, name string
}

func TestCases(t *testing.T) {
	root := t.TempDir()
	write(t, filepath.Join(root, "go.mod"), []byte("module example.com\n\ngo 1.26\n"))
	var cases []testCase
	for _, p := range All {
		files, _ := filepath.Glob(filepath.Join("..", p.Name, "testdata", "*.txtar"))
		if len(files) == 0 {
			t.Errorf("%s has no cases", p.Name)
		}
		for _, file := range files {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			c := testCase{archive, p, file, p.Name + "/" + strings.TrimSuffix(filepath.Base(file), ".txtar")}
			c.extract(t, root, c.name, nil)
			cases = append(cases, c)
		}
	}
	tree, err := codebase.Load(t.Context(), target.Builder{Dir: root, Env: []string{"GOWORK=off"}}, []string{"./..."}, pattern.Imports...)
	if err != nil {
		t.Fatal(err)
	}
	prog := pattern.NewProgram(tree)
	prog.Hot = func(pos token.Pos) bool { return filepath.Base(tree.Fset.Position(pos).Filename) != "cold.go" }
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.check(t, prog, root) })
	}
	if _, err := os.Stat(filepath.Join(root, "changed")); err == nil {
		cmd := exec.CommandContext(t.Context(), "go", "test", "-race", "-vet=off", "./changed/...")
		cmd.Dir, cmd.Env = root, append(os.Environ(), "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("the changed code: %v\n%s", err, out)
		}
	}
}

func write(t *testing.T, name string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, data, 0o666); err != nil {
		t.Fatal(err)
	}
}

// extract writes the case's files, and then the changed ones, to a directory of the module.
func (c testCase) extract(t *testing.T, root, dir string, changed map[string][]byte) {
	files := map[string][]byte{}
	for _, f := range c.Files {
		files[f.Name] = bytes.ReplaceAll(f.Data, []byte(`"example.com/work`), []byte(`"example.com/`+dir))
	}
	for name, src := range changed {
		files[filepath.Base(name)] = src
	}
	for name, src := range files {
		write(t, filepath.Join(root, dir, name), src)
	}
}

func (c testCase) check(t *testing.T, prog *pattern.Program, root string) {
	p, err := prog.Package("example.com/" + c.name)
	if err != nil {
		t.Fatal(err)
	}
	var got, reasons strings.Builder
	for i, outcome := range c.pattern.Find(p) {
		if outcome.Err != nil {
			fmt.Fprintln(&reasons, outcome.Err)
		}
		for j, ch := range outcome.Changes {
			got.WriteString(describe(prog.Tree, ch))
			if slices.ContainsFunc(c.Files, func(f txtar.File) bool { return strings.HasSuffix(f.Name, "_test.go") }) {
				c.extract(t, root, fmt.Sprintf("changed/%s-%d-%d", c.name, i, j), ch.Files)
			}
		}
	}
	if strings.HasPrefix(filepath.Base(c.file), "trap-") {
		if got.Len() > 0 {
			t.Fatalf("%sIt was rewritten:\n%s", c.Comment, &got)
		}
		t.Log(strings.TrimSpace(reasons.String()))
		for _, f := range c.Files {
			if before, _, ok := bytes.Cut(f.Data, []byte("// in the way")); ok {
				if want := fmt.Sprintf("%s:%d)", filepath.Base(f.Name), 1+bytes.Count(before, []byte("\n"))); !strings.Contains(reasons.String(), want) {
					t.Errorf("no reason names (%s", want)
				}
			}
		}
		return
	}
	if got.Len() == 0 {
		t.Fatalf("%sIt was not rewritten: %s", c.Comment, &reasons)
	}
	isWant := func(f txtar.File) bool { return f.Name == "want.diff" }
	if *update {
		c.Files = append(slices.DeleteFunc(c.Files, isWant), txtar.File{Name: "want.diff", Data: []byte(got.String())})
		write(t, c.file, txtar.Format(c.Archive))
	}
	if i := slices.IndexFunc(c.Files, isWant); i < 0 || string(c.Files[i].Data) != got.String() {
		t.Errorf("the changes are not those in want.diff:\n%s", &got)
	}
}

func describe(tree *codebase.Tree, ch *pattern.Change) string {
	text := "# " + ch.Title + "\n"
	for _, name := range slices.Sorted(maps.Keys(ch.Files)) {
		old, err := tree.ReadFile(name)
		if err != nil {
			text += "adds " + filepath.Base(name) + "\n"
			continue
		}
		for line := range strings.Lines(string(diff.Diff("", old, "", ch.Files[name]))) {
			if (line[0] == '-' || line[0] == '+') && !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ ") {
				text += line
			}
		}
	}
	return text
}
