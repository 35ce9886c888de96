// Command force makes every change that fix's patterns offer in some packages, hot
// or not and without timing, to show that they do not crash and break nothing.
//
//	force [-C DIR] [-v] -o OUT packages
//	go test -race -overlay OUT/overlay.json $(cat OUT/packages.txt)
//
// It changes no file outside OUT.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/registry"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

var (
	dir     = flag.String("C", "", "run the go command in `dir`")
	out     = flag.String("o", "", "write the overlay to `dir`")
	verbose = flag.Bool("v", false, "print why changes are declined")
)

func main() {
	flag.Parse()
	if *out == "" || flag.NArg() == 0 {
		log.Fatal("usage: force [-C DIR] [-v] -o OUT packages")
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	b := target.Builder{Dir: *dir}
	listed, err1 := b.List(ctx, flag.Args())
	below, err2 := b.Go(ctx, append([]string{"list", "-deps"}, pattern.Imports...)...)
	tree, err3 := codebase.Load(ctx, b, flag.Args(), pattern.Imports...)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	prog := pattern.NewProgram(tree)
	files := map[string][]byte{}
	var changed []string
	made, declined := map[string]int{}, map[string]int{}
	for _, pkg := range listed {
		if slices.Contains(strings.Fields(string(below)), pkg.ImportPath) {
			continue // a change would make an import cycle
		}
		if edited := force(prog, pkg.ImportPath, made, declined); len(edited) > 0 {
			maps.Copy(files, edited)
			changed = append(changed, pkg.ImportPath)
		}
	}
	for _, p := range registry.All {
		fmt.Printf("%-9s %4d made %5d declined\n", p.Name, made[p.Name], declined[p.Name])
	}
	fmt.Printf("%d of %d packages changed\n", len(changed), len(listed))
	return save(files, changed)
}

// force returns a package's files with all changes. The patterns that ask most of
// the code go first, because the others would take their places.
func force(prog *pattern.Program, path string, made, declined map[string]int) map[string][]byte {
	for _, p := range slices.Backward(registry.All) {
		for {
			pkg, err := prog.Package(path)
			if err != nil {
				fmt.Printf("%s: %v\n", path, err)
				return prog.Tree.Edited
			}
			outcomes := p.Find(pkg)
			var files map[string][]byte
			for _, o := range outcomes {
				if o.Err != nil {
					continue
				}
				// One at a time, because two changes may choose the same new name.
				ch := o.Changes[len(o.Changes)-1]
				fmt.Printf("%s: %s: %s\n", path, p.Name, ch.Title)
				files = ch.Files
				made[p.Name]++
				break
			}
			if len(files) > 0 {
				prog = pattern.NewProgram(prog.Tree.With(files))
				continue
			}
			declined[p.Name] += len(outcomes)
			for _, o := range outcomes {
				if *verbose {
					fmt.Printf("%s: %s declines: %v\n", path, p.Name, o.Err)
				}
			}
			break
		}
	}
	return prog.Tree.Edited
}

func save(files map[string][]byte, packages []string) error {
	to, err := filepath.Abs(*out)
	if err != nil {
		return err
	}
	err = os.MkdirAll(to, 0o777)
	replace := map[string]string{}
	for i, name := range slices.Sorted(maps.Keys(files)) {
		replace[name] = filepath.Join(to, fmt.Sprint(i, "-", filepath.Base(name)))
		err = errors.Join(err, os.WriteFile(replace[name], files[name], 0o666))
	}
	overlay, failure := json.Marshal(map[string]any{"Replace": replace})
	return errors.Join(err, failure, os.WriteFile(filepath.Join(to, "overlay.json"), overlay, 0o666),
		os.WriteFile(filepath.Join(to, "packages.txt"), []byte(strings.Join(packages, "\n")+"\n"), 0o666))
}
