package main

import (
	"context"
	"crypto/rand"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/hotline-go/hotline/internal/testutil/guest/job"
)

// execTest runs a test binary in a guest, in a copy of the current directory.
func execTest(ctx context.Context, args []string) (status int, err error) {
	if len(args) == 0 {
		return 0, errors.New("-exec needs a test binary")
	}
	arch, err := binaryArch(args[0])
	if err != nil {
		return 0, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	needs, err := readNeeds(dir)
	if err != nil {
		return 0, err
	}
	for _, shape := range needs.shapes {
		if arch != "amd64" && (shape == job.Wide || shape == job.Sparse) {
			continue // the arm64 machine can have no missing CPUs, and would need a host thread for each
		}
		j := job.Job{Args: args, Dir: dir, Shape: shape, Marker: "exit-" + rand.Text()}
		if status, err = runJob(ctx, arch, j, needs.programs); status != 0 || err != nil {
			break
		}
	}
	return status, err
}

func runJob(ctx context.Context, arch string, j job.Job, programs []string) (status int, err error) {
	kernel, err := findKernel(ctx, arch)
	if err != nil {
		return 0, err
	}
	initrd, err := os.CreateTemp("", "hotline-initrd-")
	if err != nil {
		return 0, err
	}
	defer os.Remove(initrd.Name())
	defer initrd.Close()
	image := newImage(initrd)
	if err := addPrograms(ctx, image, arch, programs); err != nil {
		return 0, err
	}
	if err := addJob(image, j); err != nil {
		return 0, err
	}
	if err := image.close(); err != nil {
		return 0, err
	}
	return boot(ctx, arch, kernel, initrd.Name(), j)
}

// binaryArch returns the architecture of a binary that a guest can run.
func binaryArch(file string) (string, error) {
	f, err := elf.Open(file)
	if err != nil {
		return "", fmt.Errorf("%s is not a Linux binary: %w", file, err)
	}
	defer f.Close()
	if slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "", errors.New("the guest has no C library: build with CGO_ENABLED=0 and without -race")
	}
	switch f.Machine {
	case elf.EM_X86_64:
		return "amd64", nil
	case elf.EM_AARCH64:
		return "arm64", nil
	}
	return "", fmt.Errorf("there is no guest for %v: use amd64 or arm64", f.Machine)
}

// needs is what a package's "//guest:" lines ask for.
type needs struct {
	programs []string
	shapes   []job.Shape
}

func readNeeds(dir string) (needs, error) {
	n := needs{shapes: []job.Shape{job.TwoNodes}}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return n, err
	}
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), "_test.go") {
			continue
		}
		source, err := os.ReadFile(filepath.Join(dir, e.Name()))
		if err != nil {
			return n, err
		}
		if err := n.parse(string(source)); err != nil {
			return n, fmt.Errorf("%s: %w", e.Name(), err)
		}
	}
	return n, nil
}

func (n *needs) parse(source string) error {
	for line := range strings.Lines(source) {
		if !strings.HasPrefix(line, "//guest:") {
			continue
		}
		switch words := strings.Fields(line); {
		case words[0] == "//guest:build" && len(words) > 1:
			n.programs = append(n.programs, words[1:]...)
		case shapeFlags[job.Shape(strings.TrimPrefix(words[0], "//guest:"))] != "" && len(words) == 1:
			if shape := job.Shape(strings.TrimPrefix(words[0], "//guest:")); !slices.Contains(n.shapes, shape) {
				n.shapes = append(n.shapes, shape)
			}
		default:
			return fmt.Errorf("%q is neither //guest:build PACKAGE... nor a shape such as //guest:odd", strings.TrimSpace(line))
		}
	}
	return nil
}

// addPrograms builds init and the programs, and adds them to the image. They
// are kept under the module's .cache, where go build finds them up to date.
func addPrograms(ctx context.Context, image *image, arch string, programs []string) error {
	root, err := goCommand(ctx, arch, "list", "-m", "-f", "{{.Dir}}", "github.com/hotline-go/hotline").Output()
	if err != nil {
		return fmt.Errorf("finding the module: %w", err)
	}
	dir := filepath.Join(strings.TrimSpace(string(root)), ".cache", "guest", arch)
	unlock, err := lockDir(dir)
	if err != nil {
		return err
	}
	defer unlock()

	programs = slices.Compact(slices.Sorted(slices.Values(programs)))
	for _, program := range append(programs, "github.com/hotline-go/hotline/cmd/hotline/internal/dev/guest/guestinit") {
		name := filepath.Base(program)
		built := filepath.Join(dir, name)
		if err := goCommand(ctx, arch, "build", "-o", built, program).Run(); err != nil {
			return fmt.Errorf("building %s: %w", program, err)
		}
		image.copy(job.Bin+"/"+name, built)
	}
	return nil
}

// addJob adds the test binary and the package's files. Those keep their paths,
// so that testdata and the source positions in binaries hold in the guest.
func addJob(image *image, j job.Job) error {
	binary := job.Bin + "/" + filepath.Base(j.Args[0])
	image.copy(binary, j.Args[0])
	j.Args = append([]string{binary}, j.Args[1:]...)
	image.dir(j.Dir)
	if err := image.copyTree(filepath.Join(j.Dir, "testdata")); err != nil {
		return err
	}
	data, err := json.Marshal(j)
	image.file(job.File, data)
	return err
}

// lockDir creates dir and keeps other guest commands out of it until unlock.
func lockDir(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return lockedfile.MutexAt(filepath.Join(dir, ".lock")).Lock()
}
