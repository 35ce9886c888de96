package target

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A Builder runs the go command.
type Builder struct {
	Dir   string   // where; empty for the current directory
	Flags []string // build flags
	Env   []string // added to the environment

	Command string // the go command; empty for the one on PATH
}

// Builder returns a Builder that honours the flags.
func (f *Flags) Builder() Builder {
	return Builder{Dir: f.Dir, Flags: f.Build, Env: f.Env, Command: f.command}
}

// With returns a copy of the flags whose Builder is b.
func (f *Flags) With(b Builder) *Flags {
	g := *f
	g.Dir, g.Build, g.Env, g.command = b.Dir, b.Flags, b.Env, b.Command
	return &g
}

// A Package is a package that the go command found.
type Package struct {
	ImportPath string
	Name       string
	Dir        string
	Module     struct{ Path, Dir string }

	TestGoFiles, XTestGoFiles []string

	// args name the package to the go command. A list of files has no import path.
	args []string
}

// Patterns returns the arguments that name the package to the go command.
func (p *Package) Patterns() []string { return p.args }

// HasTests reports whether the package has test files.
func (p *Package) HasTests() bool { return len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 }

// Go runs the go command and returns its output. An error holds what it printed.
func (b Builder) Go(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, cmp.Or(b.Command, "go"), args...)
	cmd.Dir = b.Dir
	cmd.Env = append(cmd.Environ(), b.Env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("the go command is not on PATH: install Go, or pass a built program to 'hotline run'")
	case stderr.Len() == 0:
		return nil, fmt.Errorf("go %s: %w", args[0], err)
	}
	return nil, fmt.Errorf("go %s failed:\n%s", args[0], bytes.TrimSpace(stderr.Bytes()))
}

// GoEnv returns the value of one of the go command's variables.
func (b Builder) GoEnv(ctx context.Context, name string) (string, error) {
	out, err := b.Go(ctx, "env", name)
	return strings.TrimSpace(string(out)), err
}

// List resolves package patterns. No pattern means the current directory.
func (b Builder) List(ctx context.Context, patterns []string) ([]*Package, error) {
	if err := b.checkGOFLAGS(ctx); err != nil {
		return nil, err
	}
	list := []string{"list", "-json=ImportPath,Name,Dir,Module,TestGoFiles,XTestGoFiles"}
	out, err := b.Go(ctx, slices.Concat(list, b.Flags, patterns)...)
	if err != nil {
		return nil, err
	}
	var packages []*Package
	for d := json.NewDecoder(bytes.NewReader(out)); d.More(); {
		p := new(Package)
		if err := d.Decode(p); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		p.args = []string{p.ImportPath}
		if p.ImportPath == "command-line-arguments" {
			p.args = patterns
		}
		packages = append(packages, p)
	}
	if len(packages) == 0 {
		return nil, fmt.Errorf("no Go package matches %s", strings.Join(patterns, " "))
	}
	return packages, nil
}

// checkGOFLAGS refuses in GOFLAGS what would be refused on the command line.
func (b Builder) checkGOFLAGS(ctx context.Context) error {
	flags, err := b.GoEnv(ctx, "GOFLAGS")
	for word := range strings.FieldsSeq(flags) {
		name, value, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if why := refusal(name); why != "" && value != "false" {
			return fmt.Errorf("GOFLAGS has -%s, which cannot be used: %s", name, why)
		}
	}
	return err
}

// A Binary is a built test or program.
type Binary struct {
	Path    string
	Package *Package
}

// BuildTest builds a package's tests, with debug information, in a new
// directory below dir.
func (b Builder) BuildTest(ctx context.Context, p *Package, dir string) (*Binary, error) {
	return b.build(ctx, p, dir, p.Name+".test", "test", "-c", "-vet=off")
}

// BuildProgram builds a main package, with debug information, in a new
// directory below dir.
func (b Builder) BuildProgram(ctx context.Context, p *Package, dir string) (*Binary, error) {
	if p.Name != "main" {
		return nil, fmt.Errorf("%s is not a main package: measure its tests or benchmarks with 'hotline test'", p.ImportPath)
	}
	return b.build(ctx, p, dir, filepath.Base(p.Dir), "build")
}

func (b Builder) build(ctx context.Context, p *Package, dir, name string, verb ...string) (*Binary, error) {
	dir, err := os.MkdirTemp(dir, "build")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	path := filepath.Join(dir, name)
	if _, err := b.Go(ctx, slices.Concat(verb, []string{"-o", path}, b.Flags, p.args)...); err != nil {
		return nil, err
	}
	return &Binary{Path: path, Package: p}, nil
}
