package target

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// SplitProgram separates a program from its arguments. As for "go run", a
// program is several words if they are all Go files.
func SplitProgram(args []string) (program, rest []string) {
	n := 1
	for n < len(args) && strings.HasSuffix(args[0], ".go") && strings.HasSuffix(args[n], ".go") {
		n++
	}
	return args[:n], args[n:]
}

// Executable returns the absolute path of the file that name stands for, if it
// is a built program and not source: a file, or else a command on PATH.
func (b Builder) Executable(name string) (path string, ok bool) {
	if path = name; !filepath.IsAbs(path) {
		path = filepath.Join(b.Dir, name)
	}
	info, err := os.Stat(path)
	if err != nil && name == filepath.Base(name) {
		if path, err = exec.LookPath(name); err == nil {
			info, err = os.Stat(path)
		}
	}
	if err != nil || info.IsDir() || strings.HasSuffix(name, ".go") {
		return "", false
	}
	path, err = filepath.Abs(path)
	return path, err == nil
}

// MainPackage resolves a program's words to one package.
func (b Builder) MainPackage(ctx context.Context, program []string) (*Package, error) {
	packages, err := b.List(ctx, program)
	if err != nil {
		return nil, fmt.Errorf("%s is neither an executable nor a Go package: %w", program[0], err)
	}
	if len(packages) > 1 {
		return nil, fmt.Errorf("%s matches %d packages: name one", program[0], len(packages))
	}
	return packages[0], nil
}

// Program returns the executable that args start with, built below dir if they
// name source, and the arguments that follow.
func (b Builder) Program(ctx context.Context, args []string, dir string) (path string, rest []string, err error) {
	program, rest := SplitProgram(args)
	if path, ok := b.Executable(program[0]); ok {
		if len(b.Flags) > 0 {
			return "", nil, fmt.Errorf("%s is already built, so %s can have no effect", program[0], b.Flags[0])
		}
		return path, rest, nil
	}
	p, err := b.MainPackage(ctx, program)
	if err != nil {
		return "", nil, err
	}
	binary, err := b.BuildProgram(ctx, p, dir)
	if err != nil {
		return "", nil, err
	}
	return binary.Path, rest, nil
}
