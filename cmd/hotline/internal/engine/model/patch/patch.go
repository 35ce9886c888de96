// Package patch makes the go command build a program that reports its memory
// accesses to the model.
//
// The compiler's -race flag supplies the calls. In place of the race detector,
// they reach the files under _inject, which are added to the standard library
// together with a few small edits. A -toolexec wrapper hands the compiler the
// edited copies, so GOROOT is only read.
package patch

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"go/version"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
)

// The Go releases whose runtimes the edits are known to fit.
const (
	oldestGo = "go1.25"
	newestGo = "go1.27"
)

const (
	addedPrefix = "hotline_" // of files that are added to a package
	hashFile    = "hash"
)

//go:embed all:_inject
var injected embed.FS

// A Toolchain is a Go installation and what it is asked to build for.
type Toolchain struct {
	GOROOT, GOVERSION, GOOS, GOARCH string
}

// Check reports why programs that t builds cannot be modelled.
func (t Toolchain) Check() error {
	release, _, _ := strings.Cut(t.GOVERSION, " ") // Experiments follow the release.
	if lang := version.Lang(release); version.Compare(lang, oldestGo) < 0 || version.Compare(lang, newestGo) > 0 {
		return fmt.Errorf("the model engine cannot patch the runtime of %s; it supports %s to %s (choose one with GOTOOLCHAIN)",
			t.GOVERSION, oldestGo, newestGo)
	}
	platforms := []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}
	if platform := t.GOOS + "/" + t.GOARCH; !slices.Contains(platforms, platform) {
		return fmt.Errorf("the model engine does not support %s, only %s", platform, strings.Join(platforms, ", "))
	}
	return nil
}

// Write writes the patched files of t's standard library below dir.
func Write(dir string, t Toolchain) error {
	if err := t.Check(); err != nil {
		return err
	}
	lib := &library{src: filepath.Join(t.GOROOT, "src"), files: map[string]string{}}
	lib.inject()
	lib.editAll()
	if lib.err != nil {
		return fmt.Errorf("the model engine cannot patch the runtime of %s in %s: %w (choose a released toolchain with GOTOOLCHAIN)",
			t.GOVERSION, t.GOROOT, lib.err)
	}

	hash := sha256.New()
	fmt.Fprintln(hash, instrumentFlags)
	for _, name := range slices.Sorted(maps.Keys(lib.files)) {
		text := lib.files[name]
		if path.Ext(name) == ".go" {
			// Edits keep to their lines, so positions are those of the real file.
			text = "//line " + filepath.Join(lib.src, name) + ":1:1\n" + text
		}
		fmt.Fprintf(hash, "%s %d %s", name, len(text), text)
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, hashFile), fmt.Appendf(nil, "%.12x", hash.Sum(nil)), 0o666)
}

// inject adds hotline's own files.
func (l *library) inject() {
	names, _ := fs.Glob(injected, "_inject/*/*.go")
	for _, name := range names {
		text, err := injected.ReadFile(name)
		l.fail(err)
		l.add(path.Base(path.Dir(name)), path.Base(name), string(text))
	}
	l.add("runtime", "kinds.go", strings.Replace(eventlog.Source, "package eventlog", "package runtime", 1))

	// The library spreads a value once the clock shows it to be hot, which it never
	// would at the model's speed. Other versions of the package lack this file.
	l.files["github.com/hotline-go/hotline/internal/procpin/heat_every.go"] = "package procpin\n\nconst HeatEvery = 1\n"
}
