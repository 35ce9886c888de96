package layout_test

import (
	"flag"
	"fmt"
	"go/types"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

var wholeLibrary = flag.Bool("std", false, "compare the whole standard library with the compiler (slow)")

const headerDirEnv = "HOTLINE_TEST_HEADERS"

func TestMain(m *testing.M) {
	if dir := os.Getenv(headerDirEnv); dir != "" {
		os.Exit(runTool(dir, os.Args[1:]))
	}
	os.Exit(m.Run())
}

// runTool is the go command's -toolexec. It keeps each package's go_asm.h, in
// which the compiler's back end lists the size and offsets of every struct.
func runTool(dir string, args []string) int {
	var header, keep string
	if i := slices.Index(args, "-p"); i >= 0 && strings.HasPrefix(filepath.Base(args[0]), "compile") {
		keep = filepath.Join(dir, url.PathEscape(args[i+1]))
		if j := slices.Index(args, "-asmhdr"); j >= 0 {
			header = args[j+1]
		} else {
			args = slices.Insert(args, 1, "-asmhdr", keep)
		}
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	err := cmd.Run()
	if err == nil && header != "" {
		var data []byte
		if data, err = os.ReadFile(header); err == nil {
			err = os.WriteFile(keep, data, 0o666)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func TestAgreesWithCompiler(t *testing.T) {
	// The sample needs no runtime, so it compiles at once for any architecture.
	pattern := "./testdata/shapes"
	if *wholeLibrary {
		pattern = "std"
	}
	for _, arch := range []string{"amd64", "arm64", "386"} {
		t.Run(arch, func(t *testing.T) {
			env := []string{"GOOS=linux", "GOARCH=" + arch, "CGO_ENABLED=0"}
			dir := t.TempDir()
			self, err := os.Executable()
			if err != nil {
				t.Fatal(err)
			}
			build := exec.Command("go", "build", "-a", "-gcflags=all=-dwarf=false -l", "-toolexec", strconv.Quote(self), pattern)
			build.Env = slices.Concat(os.Environ(), env, []string{headerDirEnv + "=" + dir})
			if out, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			prog, err := source.Load(t.Context(), source.Config{Env: env}, pattern)
			if err != nil {
				t.Fatal(err)
			}
			structs := 0
			for _, pkg := range prog.Roots {
				if pkg.PkgPath != "unsafe" && len(pkg.GoFiles) > 0 {
					structs += compare(t, prog.Types(pkg), arch, readHeader(t, filepath.Join(dir, url.PathEscape(pkg.PkgPath))))
				}
			}
			if structs < 5 {
				t.Errorf("compared only %d structs", structs)
			}
			t.Logf("compared %d structs", structs)
		})
	}
}

func readHeader(t *testing.T, name string) map[string][]string {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	// T_size and T._size both give T__size, so a name can have two values.
	defines := map[string][]string{}
	for line := range strings.Lines(string(data)) {
		if words := strings.Fields(line); len(words) == 3 && words[0] == "#define" {
			defines[words[1]] = append(defines[words[1]], words[2])
		}
	}
	return defines
}

func compare(t *testing.T, pkg *types.Package, arch string, defines map[string][]string) (structs int) {
	check := func(macro string, got int64) {
		if !slices.Contains(defines[macro], fmt.Sprint(got)) {
			t.Errorf("%s: %s is %d; the compiler says %v", pkg.Path(), macro, got, defines[macro])
		}
	}
	for _, name := range pkg.Scope().Names() {
		obj, ok := pkg.Scope().Lookup(name).(*types.TypeName)
		if !ok || obj.IsAlias() {
			continue
		}
		if _, ok := obj.Type().Underlying().(*types.Struct); !ok || obj.Type().(*types.Named).TypeParams().Len() > 0 {
			continue
		}
		structs++
		l := layout.Of(obj.Type(), types.SizesFor("gc", arch))
		check(name+"__size", l.Size)
		for _, f := range l.Fields {
			if f.Name != "_" {
				check(name+"_"+f.Name, f.Offset)
			}
		}
	}
	return structs
}
