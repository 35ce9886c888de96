package patch

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestArgumentsInAResponseFile(t *testing.T) {
	toolDir, err := exec.Command("go", "env", "GOTOOLDIR").Output()
	compiler := filepath.Join(strings.TrimSpace(string(toolDir)), "compile")
	t.Chdir(t.TempDir())
	write := func(name, text string) error { return os.WriteFile(name, []byte(text), 0o666) }
	err = errors.Join(err, os.MkdirAll("the patch/p", 0o777),
		write("a.go", "package p\nvar n int\nfunc F() { n++ }\n"), write("b.go", "not Go"), write("c.go", "package p\nvar _ = patched\n"),
		write("the patch/p/b.go", "package p\nconst patched = 1\n"), write("args", "-o\np.a\n-p\np\n./a.go\n./b.go\n./c.go\n"))
	if err = errors.Join(err, wrap("the patch", compiler, []string{"@args"})); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile("p.a")
	err = wrap("the patch", compiler, []string{"-o", "p.a", "-p", "p", "./a.go", "./b.go", "./c.go"})
	if want, _ := os.ReadFile("p.a"); err != nil || len(got) == 0 || string(got) != string(want) {
		t.Errorf("the package differs from the one that plain arguments build (%v)", err)
	}
	if err := wrap("the patch", compiler, []string{"-o", "p.a", "a.go"}); err == nil {
		t.Error("a compilation that names no package went through uninstrumented")
	}
}

// Whatever its escapes, each line of a response file must reach the compiler as it came.
func FuzzResponseFile(f *testing.F) {
	f.Add("-o\np.a\n\"a b.go\"\r\n\n@nested\nlast\\n")
	f.Add("\"a\n\"a\"\n")
	name := filepath.Join(f.TempDir(), "args")
	lines := func(t *testing.T, name string) (all []string) {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			all = append(all, strings.TrimRight(line, "\r\n"))
		}
		return all
	}
	f.Fuzz(func(t *testing.T, text string) {
		var r responseFiles
		defer r.remove()
		written := os.WriteFile(name, []byte(text), 0o600)
		args, expanded := r.expand([]string{"@" + name})
		packed, err := r.pack(args)
		if err := errors.Join(written, expanded, err); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, arg := range packed {
			got = append(got, lines(t, arg[1:])...)
		}
		if want := lines(t, name); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
