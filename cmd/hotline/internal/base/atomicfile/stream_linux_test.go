package atomicfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStreamsAreContinued(t *testing.T) {
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	byNumber, link := fmt.Sprint("/dev/fd/", log.Fd()), filepath.Join(dir, "link")
	fmt.Fprint(log, "a")
	err = errors.Join(WriteFile(byNumber, []byte("b")), os.Symlink(byNumber, link), WriteFile(link, []byte("c")))
	stdout := os.Stdout
	os.Stdout = log
	err = errors.Join(err, WriteFile(log.Name(), []byte("d")))
	os.Stdout = stdout
	fmt.Fprint(log, "e")
	if got, _ := os.ReadFile(log.Name()); err != nil || string(got) != "abcde" {
		t.Errorf("the log holds %q (%v), want abcde", got, err)
	}
}

func TestLinkToAFileThatIsYetToBeMade(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll("a/b", 0o777), os.Symlink("a/b", "dir"), os.Symlink("../new", "dir/link"), WriteFile("dir/link", []byte("x")))
	if got, _ := os.ReadFile("a/new"); err != nil || string(got) != "x" {
		t.Errorf("the link's file holds %q (%v), want x", got, err)
	}
}

func TestCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Symlink("loop", "loop"), os.Symlink("missing/f", "astray")); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"new": "<nil>", "/dev/null": "<nil>", "/dev/stderr": "<nil>", strings.Repeat("n", 255): "<nil>",
		".": "is a directory", "missing/": "no directory missing", "astray": "no directory", "loop": "form a loop",
		"/dev/fd/999": "not open for writing", "/proc/new": "no file can be made in /proc", strings.Repeat("n", 256): "too long",
	} {
		if _, err := Check(name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.20s: error %v, want %q", name, err, want)
		}
	}
	if entries, _ := os.ReadDir("."); len(entries) != 2 {
		t.Errorf("the checks left %v", entries)
	}
}
