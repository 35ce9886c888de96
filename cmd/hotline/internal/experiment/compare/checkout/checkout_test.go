package checkout

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A sandbox is a directory that holds a repository, repo, and whatever lies beside it.
type sandbox struct {
	*testing.T
	dir string
}

func newSandbox(t *testing.T) sandbox {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CEILING_DIRECTORIES", dir)
	t.Setenv("GOWORK", "")
	t.Setenv("GOFLAGS", "")
	s := sandbox{t, dir}
	s.git(".", "init", "repo")
	return s
}

func (s sandbox) path(name string) string { return filepath.Join(s.dir, name) }

func (s sandbox) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// write takes names and contents in turn.
func (s sandbox) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		s.must(os.MkdirAll(filepath.Dir(s.path(files[i])), 0o777))
		s.must(os.WriteFile(s.path(files[i]), []byte(files[i+1]), 0o666))
	}
}

func (s sandbox) run(dir string, env []string, argv ...string) string {
	s.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%v: %v\n%s", argv, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s sandbox) git(dir string, args ...string) {
	s.Helper()
	s.run(s.path(dir), nil, append([]string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"}, args...)...)
}

func (s sandbox) commit(dir string) {
	s.git(dir, "add", "-A")
	s.git(dir, "commit", "-m", "change")
}

// snapshot returns every file's time and content, git's own included.
func (s sandbox) snapshot() map[string]string {
	files := map[string]string{}
	s.must(filepath.WalkDir(s.dir, func(path string, d fs.DirEntry, err error) error {
		if info, err := d.Info(); err == nil && !d.IsDir() {
			data, _ := os.ReadFile(path)
			// Git renews the time of a shared index whenever it reads one.
			if files[path] = string(data[:min(len(data), 1<<16)]); !strings.HasPrefix(d.Name(), "sharedindex.") {
				files[path] += info.ModTime().String()
			}
		}
		return err
	}))
	return files
}

// copy copies HEAD as seen from dir, and checks that nothing was touched.
func (s sandbox) copy(dir string) (tree *Tree, work string) {
	s.Helper()
	before := s.snapshot()
	tree, err := New(s.Context(), s.path(dir), "HEAD", s.TempDir())
	s.must(err)
	s.must(tree.AddIgnored(s.Context()))
	work, err = tree.RedirectModules(s.Context(), s.run(s.path(dir), nil, "go", "env", "GOWORK"))
	s.must(err)
	if !maps.Equal(before, s.snapshot()) {
		s.Error("the user's files have changed")
	}
	return tree, work
}

// expect takes names and contents in turn. A missing file's content is "".
func (s sandbox) expect(tree *Tree, files ...string) {
	s.Helper()
	for i := 0; i < len(files); i += 2 {
		if got, _ := os.ReadFile(tree.Path(s.path(files[i]))); string(got) != files[i+1] {
			s.Errorf("the copy of %s holds %.40q, want %q", files[i], got, files[i+1])
		}
	}
}

func TestCopyHoldsTheRevisionAndTheIgnoredFiles(t *testing.T) {
	s := newSandbox(t)
	s.write("repo/a/edited", "old", "repo/staged", "old", "repo/deleted", "old", "repo/unexported", "$Format:%H$", "repo/now.gen", "old",
		"repo/.gitattributes", "unexported export-ignore export-subst\n", "outside", "shared")
	s.must(os.Symlink("../outside", s.path("repo/out")))
	s.must(os.Symlink(s.path("repo/a/edited"), s.path("repo/in")))
	s.commit("repo")
	if tree, _ := s.copy("repo"); !tree.Unchanged {
		t.Error("a clean tree is taken to have changed")
	}

	s.write("repo/staged", "stashed")
	s.git("repo", "stash")
	s.git("repo", "config", "core.splitIndex", "true")
	s.git("repo", "rm", "deleted", "now.gen")
	s.write("repo/staged", "new", "repo/a/edited", "new", "repo/a/untracked", "new", "repo/.gitignore", "*.gen\n*.pb.go\ndata/\n",
		"repo/now.gen", "new", "repo/a/api.pb.go", "generated", "repo/data/small", "input", "repo/data/huge", "",
		"repo/.git/hooks/post-index-change", "#!/bin/sh\ntouch "+s.path("hooked"))
	s.git("repo", "add", "staged")
	s.must(os.Chmod(s.path("repo/.git/hooks/post-index-change"), 0o777))
	s.must(os.Truncate(s.path("repo/data/huge"), mostBytes+1))
	tree, work := s.copy("repo/a")
	s.expect(tree, "repo/a/edited", "old", "repo/staged", "old", "repo/deleted", "old", "repo/unexported", "$Format:%H$", "repo/now.gen", "old",
		"repo/a/untracked", "", "repo/a/api.pb.go", "generated", "repo/data/small", "input", "repo/out", "shared", "repo/in", "old")
	if _, err := os.Readlink(tree.Path(s.path("repo/data"))); err != nil {
		t.Errorf("a large directory was not linked: %v", err)
	}
	if tree.Unchanged || work != "off" || !strings.Contains(fmt.Sprint(tree.Notes), "api.pb.go") {
		t.Errorf("got %+v, and GOWORK=%s", tree, work)
	}
}

func TestSubmodulesAreAtTheRevisionsCommit(t *testing.T) {
	s := newSandbox(t)
	s.git(".", "init", "lib")
	s.write("lib/file", "old")
	s.commit("lib")
	s.git("repo", "submodule", "add", "../lib", "kept")
	s.git("repo", "submodule", "add", "../lib", "dropped")
	s.commit("repo")
	s.write("repo/kept/file", "new")
	s.commit("repo/kept")
	s.git("repo", "rm", "dropped")
	tree, _ := s.copy("repo")
	s.expect(tree, "repo/kept/file", "old", "repo/dropped/file", "old")

	s.git("repo", "update-index", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",kept")
	s.git("repo", "commit", "-m", "name a commit that was never fetched")
	if _, err := New(t.Context(), s.path("repo"), "HEAD", t.TempDir()); err == nil || !strings.Contains(err.Error(), "submodule kept lacks commit 1111") {
		t.Errorf("got %v", err)
	}
}

func TestModulesResolveAsInTheWorkingTree(t *testing.T) {
	module := func(name, more string) string { return "module example.com/" + name + "\n\ngo 1.24\n" + more }
	const requires = "require (\n\texample.com/in v0.0.0\n\texample.com/out v0.0.0\n)\n"
	for name, c := range map[string]struct{ committed, later []string }{
		"relative replacements": {committed: []string{"repo/app/go.mod", module("app", requires+"replace (\n\texample.com/in => ../in\n\texample.com/out => \"../../o ut\" // beside it\n)\n")}},
		"absolute replacements": {committed: []string{"repo/app/go.mod", module("app", requires+"replace example.com/in => $/repo/in\r\nreplace example.com/out => \"$/o ut\"\r\n")}},
		"committed workspace":   {committed: []string{"repo/go.work", "go 1.24\nuse (\n\t./app\n\t./in\n\t\"../o ut\"\n)\n"}},
		"workspace above":       {later: []string{"go.work", "go 1.24\nuse ./repo/app\nuse ./repo/in\nuse \"./o ut\"\n"}},
		"ignored workspace with a new module": {later: []string{
			"repo/.gitignore", "go.work\n", "repo/new/go.mod", module("new", ""), "repo/go.work", "go 1.24\nuse (\n\t./app\n\t$/repo/in\n\t./new\n\t\"../o ut\"\n)\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			write := func(files []string) {
				for i := 0; i < len(files); i += 2 {
					s.write(files[i], strings.ReplaceAll(files[i+1], "$", s.dir))
				}
			}
			s.write("repo/app/go.mod", module("app", ""), "repo/in/go.mod", module("in", ""), "o ut/go.mod", module("out", ""), "repo/testdata/go.mod", "malformed (")
			write(c.committed)
			s.commit("repo")
			write(c.later)
			tree, work := s.copy("repo/app")
			got := s.run(tree.Path(tree.From), []string{"GOWORK=" + work}, "go", "list", "-m", "-f", "{{.Dir}}", "example.com/in", "example.com/out")
			if want := tree.Path(s.path("repo/in")) + "\n" + s.path("o ut"); got != want || !strings.Contains(fmt.Sprint(tree.Notes), "o ut") {
				t.Errorf("the modules are in\n%s\nwant\n%s\nnotes: %q", got, want, tree.Notes)
			}
		})
	}
}

func TestANewWorkspaceIsPartOfTheChange(t *testing.T) {
	s := newSandbox(t)
	s.write("repo/go.mod", "module example.com/app\n")
	s.commit("repo")
	s.write("repo/go.work", "go 1.24\nuse .\n")
	if _, work := s.copy("repo"); work != "off" {
		t.Errorf("GOWORK=%s", work)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	s := newSandbox(t)
	expect := func(dir, revision, want string) {
		t.Helper()
		if _, err := New(t.Context(), s.path(dir), revision, t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s in %s: got %v, want %q", revision, dir, err, want)
		}
	}
	s.write("plain/file", "", "repo/file", "1")
	expect("plain", "HEAD", "not in a git repository")
	expect("repo", "HEAD", "no commit yet")
	s.commit("repo")
	for _, revision := range []string{"nowhere", "--all", "HEAD:file", "HEAD..HEAD", "^HEAD", "", strings.Repeat("1", 40)} {
		expect("repo", revision, "unknown revision")
	}
	s.git("repo", "update-ref", "refs/remotes/origin/next", "HEAD")
	expect("repo", "next", "-base origin/next")
	s.write("repo/file", "2")
	s.commit("repo")
	s.git(".", "clone", "--depth=1", "file://"+s.path("repo"), "shallow")
	expect("shallow", "HEAD~1", "--unshallow")
}
