package sbmpgen

import (
	"bytes"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

// loadEmbedders loads the module's other packages that may embed one of p's
// types. They are found by their syntax, since loading a whole module is slow.
func (p *Package) loadEmbedders(ctx context.Context, cfg source.Config) error {
	module := p.root.Module
	if module == nil || module.Dir == "" || p.types.Name() == "main" {
		return nil
	}
	var dirs []string
	// What cannot be read is no part of any build.
	_ = filepath.WalkDir(module.Dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == module.Dir:
		case entry.IsDir() && outsideModule(name):
			return filepath.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && p.mayBeEmbeddedIn(name):
			dirs = append(dirs, filepath.Dir(name))
		}
		return ctx.Err()
	})
	if len(dirs) == 0 {
		return ctx.Err()
	}
	slices.Sort(dirs)
	program, err := source.Load(ctx, cfg, slices.Compact(dirs)...)
	if err != nil {
		return err
	}
	for _, root := range program.Roots {
		if len(root.GoFiles) > 0 && root.PkgPath != p.root.PkgPath {
			p.embedders = append(p.embedders, newPackage(program, root))
		}
	}
	return nil
}

func outsideModule(dir string) bool {
	base := filepath.Base(dir)
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil || base == "vendor" || base == "testdata" || base[0] == '.' || base[0] == '_'
}

// mayBeEmbeddedIn reports whether a file imports p, and embeds a type named like one of p's.
func (p *Package) mayBeEmbeddedIn(name string) bool {
	text, _ := readFile(name)
	if !bytes.Contains(text, []byte(strconv.Quote(p.root.PkgPath))) {
		return false
	}
	file, _ := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	for node := range ast.Preorder(file) {
		s, ok := node.(*ast.StructType)
		if !ok {
			continue
		}
		for _, field := range s.Fields.List {
			for part := range ast.Preorder(field.Type) {
				if id, ok := part.(*ast.Ident); ok && field.Names == nil && p.types.Scope().Lookup(id.Name) != nil {
					return true
				}
			}
		}
	}
	return false
}
