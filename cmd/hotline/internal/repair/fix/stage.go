package fix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/go/packages"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// A stage builds edited trees without touching the files on disk. Edits are
// overlays. The module cache takes none, so what lies there is copied first.
type stage struct {
	base   target.Builder
	dir    string // temporary
	env    struct{ GOROOT, GOMODCACHE, GOMOD, GOWORK, GOFLAGS string }
	copies map[string]string // by original directory
}

func newStage(ctx context.Context, b target.Builder, dir string) (*stage, error) {
	s := &stage{base: b, dir: dir, copies: map[string]string{}}
	out, err := b.Go(ctx, "env", "-json", "GOROOT", "GOMODCACHE", "GOMOD", "GOWORK", "GOFLAGS")
	if err == nil {
		err = json.Unmarshal(out, &s.env)
	}
	if s.env.GOWORK == "off" {
		s.env.GOWORK = ""
	}
	if s.env.GOMOD == os.DevNull {
		s.env.GOMOD = ""
	}
	return s, err
}

// builder returns a Builder whose builds see t's edits.
func (s *stage) builder(t *codebase.Tree) (target.Builder, error) {
	b := s.base
	if len(t.Edited) == 0 {
		return b, nil
	}
	files := map[string][]byte{}
	replaced := map[string]string{} // copies, by module path
	for name, src := range t.Edited {
		if _, cached := under(s.env.GOMODCACHE, name); cached {
			module := t.PackageOf(name).Module
			root := s.env.GOROOT // a downloaded toolchain
			if module != nil {
				root = module.Dir
			}
			copied, err := s.copy(root, module)
			if err != nil {
				return b, fmt.Errorf("copy %s: %w", root, err)
			}
			if module != nil {
				replaced[module.Path] = copied
			} else {
				b.Command = filepath.Join(root, "bin", "go")
				b.Env = append(slices.Clip(s.base.Env), "GOROOT="+copied, "GOTOOLCHAIN=local")
			}
			rel, _ := under(root, name)
			name = filepath.Join(copied, rel)
		}
		files[name] = src
	}
	if len(replaced) > 0 {
		name, src, err := s.replace(replaced)
		if err != nil {
			return b, err
		}
		files[name] = src
	}
	overlay, err := s.writeOverlay(files)
	b.Flags = append(slices.Clip(b.Flags), "-overlay="+overlay)
	return b, err
}

// under returns name relative to dir, if it lies below it.
func under(dir, name string) (string, bool) {
	rel, err := filepath.Rel(dir, name)
	return rel, dir != "" && err == nil && filepath.IsLocal(rel)
}

func (s *stage) writeOverlay(files map[string][]byte) (string, error) {
	dir, err := os.MkdirTemp(s.dir, "overlay")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for name, src := range files {
		replace[name] = filepath.Join(dir, fmt.Sprint(len(replace), "-", filepath.Base(name)))
		if err := os.WriteFile(replace[name], src, 0o666); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(map[string]any{"Replace": replace})
	name := filepath.Join(dir, "overlay.json")
	return name, errors.Join(err, os.WriteFile(name, data, 0o666))
}

// copy returns a temporary copy of a module, or if that is nil, of the toolchain.
func (s *stage) copy(root string, module *packages.Module) (string, error) {
	if dir, ok := s.copies[root]; ok {
		return dir, nil
	}
	dir := filepath.Join(s.dir, fmt.Sprint("copy", len(s.copies)))
	s.copies[root] = dir
	if module == nil {
		return dir, copyToolchain(dir, root)
	}
	if err := os.CopyFS(dir, os.DirFS(root)); err != nil {
		return "", err
	}
	// The go command made this one up if the module has none.
	gomod, err := os.ReadFile(module.GoMod)
	if err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, "go.mod"), gomod, 0o666)
}

// copyToolchain copies the standard library's source, and links to the rest.
func copyToolchain(dir, root string) error {
	return fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		from, to := filepath.Join(root, path), filepath.Join(dir, path)
		switch {
		case err != nil:
			return err
		case path == "src/cmd" || d.IsDir() && d.Name() == "testdata":
			return fs.SkipDir
		case d.IsDir() && path != "." && !strings.HasPrefix(path, "src") && os.Symlink(from, to) == nil:
			return fs.SkipDir
		case d.IsDir():
			return os.Mkdir(to, 0o777)
		case strings.HasSuffix(path, "_test.go"):
			return nil
		}
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return os.WriteFile(to, data, 0o777)
	})
}

// replace returns the go.work or go.mod file, with modules replaced by directories.
func (s *stage) replace(dirs map[string]string) (name string, src []byte, err error) {
	name = cmp.Or(s.env.GOWORK, flagValue(append(strings.Fields(s.env.GOFLAGS), s.base.Flags...), "modfile"), s.env.GOMOD)
	if !filepath.IsAbs(name) {
		if name, err = filepath.Abs(filepath.Join(s.base.Dir, name)); err != nil {
			return "", nil, err
		}
	}
	if src, err = os.ReadFile(name); err != nil {
		return "", nil, err
	}
	var file interface {
		AddReplace(oldPath, oldVersion, newPath, newVersion string) error
		Cleanup()
	}
	var syntax *modfile.FileSyntax
	if s.env.GOWORK != "" {
		work, err := modfile.ParseWork(name, src, nil)
		if err != nil {
			return "", nil, err
		}
		file, syntax = work, work.Syntax
	} else {
		mod, err := modfile.Parse(name, src, nil)
		if err != nil {
			return "", nil, err
		}
		file, syntax = mod, mod.Syntax
	}
	for path, dir := range dirs {
		err = errors.Join(err, file.AddReplace(path, "", dir, ""))
	}
	file.Cleanup()
	return name, modfile.Format(syntax), err
}

// flagValue returns the last value of a flag among words of the form -name=value.
func flagValue(words []string, name string) (value string) {
	for _, word := range words {
		if v, ok := strings.CutPrefix(strings.TrimLeft(word, "-"), name+"="); ok {
			value = v
		}
	}
	return value
}
