package patch

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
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
