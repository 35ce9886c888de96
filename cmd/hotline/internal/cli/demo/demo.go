// Package demo holds the program that "hotline demo" measures.
package demo

import (
	"bytes"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
)

//go:embed pricing/*.go
var source embed.FS

// The demo's module has two packages: the program as written, and cured.
const (
	Before = "demo/before"
	After  = "demo/after"
)

// Cure is the one line by which the two differ. It goes before hotField.
const (
	Cure     = "_       [128]byte // keeps settled off the cache line that Convert reads"
	hotField = "\tsettled atomic.Int64\n"
)

// Write creates the demo's module in dir, which must be empty or absent.
func Write(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return errors.New(dir + " is not empty: name a new directory")
	}
	files := map[string][]byte{"go.mod": []byte("module demo\n\ngo 1.25\n")}
	names, err := fs.Glob(source, "pricing/*.go")
	if err != nil {
		return err
	}
	for _, name := range names {
		text, err := source.ReadFile(name)
		if err != nil {
			return err
		}
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) // from a checkout on Windows
		files[filepath.Join("before", filepath.Base(name))] = text
		files[filepath.Join("after", filepath.Base(name))] = bytes.Replace(text, []byte(hotField), []byte("\t"+Cure+"\n"+hotField), 1)
	}
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := atomicfile.WriteFile(name, text); err != nil {
			return err
		}
	}
	return nil
}
