package model

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/names"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// Each of these tests builds much of the standard library anew.
var slow = flag.Bool("slow", false, "run the tests that take a cold build each")

func needSlow(t *testing.T) {
	if !*slow {
		t.Skip("needs -slow; .ci/run passes it")
	}
}

func TestStandardLibrary(t *testing.T) {
	needSlow(t)
	f := testdata()
	f.Test = []string{"-test.short"}
	packages := []string{"sync", "sync/atomic", "context", "encoding/json", "database/sql", "./network"}
	if r := diagnosed(t, f, Options{Cores: 8}, packages...); len(r.Runs) != len(packages) {
		t.Errorf("ran %d of %d packages", len(r.Runs), len(packages))
	}
}

func TestCrossBuilds(t *testing.T) {
	needSlow(t)
	for _, platform := range []string{"darwin/arm64", "windows/amd64"} {
		t.Run(platform, func(t *testing.T) {
			goos, goarch, _ := strings.Cut(platform, "/")
			f := testdata()
			f.Env = append(f.Env, "GOOS="+goos, "GOARCH="+goarch)
			e, err := newBuilder(t.Context(), f.Builder())
			if err != nil {
				t.Fatal(err)
			}
			defer e.close()
			packages, err := f.Builder().List(t.Context(), []string{"./sharing"})
			if err != nil {
				t.Fatal(err)
			}
			binary, err := e.builder.BuildTest(t.Context(), packages[0], e.dir)
			if err != nil {
				t.Fatal(err)
			}
			// It cannot be run here, but its globals can be read.
			namer := &names.Namer{Binary: binary.Path}
			if p := namer.Global(0); p.Variable != "runtime.firstmoduledata" || namer.Err() != nil {
				t.Errorf("got %q, %v", p.Variable, namer.Err())
			}
		})
	}
}

// The user's own flags, a workspace and a vendor folder, all at once.
func TestUsersBuild(t *testing.T) {
	needSlow(t)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.work":     "go 1.25\nuse ./app\n",
		"app/go.mod":  "module example.com/app\ngo 1.16\nrequire example.com/lib v0.0.0\nreplace example.com/lib => ../lib\n",
		"lib/go.mod":  "module example.com/lib\ngo 1.16\n",
		"lib/lib.go":  "package lib\nimport \"sync/atomic\"\nvar Hits int64\nfunc Hit() { atomic.AddInt64(&Hits, 1) }\n",
		"app/main.go": "//go:build mine\n\npackage main\nimport \"example.com/lib\"\nfunc hit(done chan int) { for i := 0; i < 50000; i++ { lib.Hit() }; done <- 1 }\nfunc main() { done := make(chan int); go hit(done); go hit(done); <-done; <-done }\n",
	} {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	f := &target.Flags{Dir: dir, Build: []string{"-gcflags=all=-N -l", "-tags=mine", "-buildmode=pie"}, Env: []string{"GOFLAGS=-trimpath"}}
	if _, err := (target.Builder{Dir: dir}).Go(t.Context(), "work", "vendor"); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(filepath.Join(dir, "lib/lib.go")); err != nil {
		t.Fatal(err)
	}
	rec, err := Run(t.Context(), f, []string{"./app"}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := summaries(diagnose.Diagnose(rec))[""]; got != "true-sharing lib.Hits" {
		t.Errorf("got %q", got)
	}
}
