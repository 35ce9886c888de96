package model

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/patch"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// An engine holds a patched standard library, and builds and runs programs with it.
type engine struct {
	Options
	env     goEnv
	builder target.Builder // makes instrumented programs
	dir     string         // temporary
	relay   *target.Relay  // if set, the program gets hotline's signals
}

type goEnv struct {
	patch.Toolchain
	GOHOSTOS, GOHOSTARCH, GOFLAGS string
}

// newEngine checks everything that can be checked before a build.
func newEngine(ctx context.Context, b target.Builder, o Options) (*engine, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	e, err := newBuilder(ctx, b)
	if err != nil {
		return nil, err
	}
	if env := e.env; env.GOOS != env.GOHOSTOS || env.GOARCH != env.GOHOSTARCH {
		e.close()
		return nil, fmt.Errorf("the model engine runs the program on this machine, which is not %s/%s: unset GOOS and GOARCH, and describe the other machine with -cores and -line",
			env.GOOS, env.GOARCH)
	}
	e.Options = o.withDefaults()
	return e, nil
}

// newBuilder returns an engine that can build, for any platform.
func newBuilder(ctx context.Context, b target.Builder) (*engine, error) {
	out, err := b.Go(ctx, "env", "-json", "GOROOT", "GOVERSION", "GOOS", "GOARCH", "GOHOSTOS", "GOHOSTARCH", "GOFLAGS")
	if err != nil {
		return nil, err
	}
	e := &engine{builder: b}
	if err := json.Unmarshal(out, &e.env); err != nil {
		return nil, fmt.Errorf("reading the output of go env: %w", err)
	}
	if err := checkBuildFlags(e.buildFlags()); err != nil {
		return nil, err
	}
	if e.dir, err = os.MkdirTemp("", "hotline-model-"); err != nil {
		return nil, err
	}
	if err := e.patch(); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *engine) patch() error {
	dir, err := filepath.Abs(filepath.Join(e.dir, "src"))
	if err != nil {
		return err
	}
	if err := patch.Write(dir, e.env.Toolchain); err != nil {
		return err
	}
	flag, err := patch.BuildFlag(dir)
	e.builder.Flags = append(slices.Clone(e.builder.Flags), flag)
	return err
}

func (e *engine) close() {
	e.Progress.Clear()
	os.RemoveAll(e.dir)
}

// buildFlags returns the values of the user's build flags, from GOFLAGS too.
func (e *engine) buildFlags() map[string]string {
	flags := map[string]string{}
	for _, word := range slices.Concat(strings.Fields(e.env.GOFLAGS), e.builder.Flags) {
		name, value, ok := strings.Cut(strings.TrimLeft(word, `'"-`), "=")
		if !ok {
			value = "true"
		}
		flags[name] = value
	}
	return flags
}

func checkBuildFlags(flags map[string]string) error {
	refuse := func(name, why string) error {
		return fmt.Errorf("-%s=%s cannot be used with the model engine, on the command line or in GOFLAGS: %s", name, flags[name], why)
	}
	switch {
	case flags["toolexec"] != "":
		return refuse("toolexec", "the engine builds through -toolexec itself, and the go command takes only one")
	case flags["compiler"] != "" && flags["compiler"] != "gc":
		return refuse("compiler", "the engine relies on the gc compiler's instrumentation")
	case flags["linkshared"] == "true":
		return refuse("linkshared", "the engine has to link its own copy of the standard library")
	case !slices.Contains([]string{"", "default", "exe", "pie"}, flags["buildmode"]):
		return refuse("buildmode", "the engine needs a program that it can run")
	case slices.Contains(strings.FieldsFunc(flags["tags"], func(r rune) bool { return r == ',' || r == ' ' }), "race"):
		return refuse("tags", "the race tag selects the race detector's files, which the engine replaces")
	}
	return nil
}

// sourceFile returns where to read a file that a binary of p mentions.
func (e *engine) sourceFile(p *target.Package) func(string) string {
	var overlay struct{ Replace map[string]string }
	if name := e.buildFlags()["overlay"]; name != "" {
		if !filepath.IsAbs(name) {
			name = filepath.Join(e.builder.Dir, name)
		}
		if data, err := os.ReadFile(name); err == nil {
			_ = json.Unmarshal(data, &overlay) // The go command has accepted it.
		}
	}
	return func(name string) string {
		// Under -trimpath a name starts with its module, or is the standard library's.
		if rest, ok := strings.CutPrefix(name, p.Module.Path+"/"); ok && p.Module.Path != "" {
			name = filepath.Join(p.Module.Dir, rest)
		} else if !filepath.IsAbs(name) {
			name = filepath.Join(e.env.GOROOT, "src", name)
		}
		if replaced := overlay.Replace[filepath.Clean(name)]; replaced != "" {
			return replaced
		}
		return name
	}
}
