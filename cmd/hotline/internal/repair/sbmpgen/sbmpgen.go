// Package sbmpgen writes SBMP codecs for Go structs.
//
// A struct is described as a layout, which is checked against the record of the
// type's earlier layouts and added to it. Each recorded layout is then matched
// with the struct, giving a plan of steps, from which the code is emitted.
package sbmpgen

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
)

const (
	codeSuffix   = "_sbmp.go"
	recordSuffix = "_sbmp.json"

	maxFileSize = 64 << 20
)

// A File is a file that needs writing.
type File struct {
	Name    string
	content []byte
}

// Write replaces the file.
func (f File) Write() error { return atomicfile.WriteFile(f.Name, f.content) }

// A Result is what must be done to bring codecs up to date.
type Result struct {
	Files []File   // those that are missing or stale, in the order to write them
	Notes []string // consequences that the author should know
}

// Generate returns the codecs of the named structs, whose layouts are the given
// version. It writes nothing.
func (p *Package) Generate(typeNames []string, version uint16) (*Result, error) {
	var all Result
	var errs []error
	add := func(result *Result, err error) {
		if err != nil {
			errs = append(errs, err)
		} else {
			all.Files, all.Notes = append(all.Files, result.Files...), append(all.Notes, result.Notes...)
		}
	}
	owners, declared := map[string]string{}, p.declarations()
	for _, name := range typeNames {
		stem := p.stem(name)
		if owner, taken := owners[stem]; taken && owner != name {
			return nil, fmt.Errorf("%s and %s would share the file %s; rename one", owner, name, shortName(stem+codeSuffix))
		}
		owners[stem] = name
		add(p.generate(name, stem, version, declared))
	}
	for _, embedder := range append([]*Package{p}, p.embedders...) {
		add(embedder.hideInherited(p, typeNames))
	}
	written := map[string][]byte{}
	for _, f := range all.Files {
		if other, ok := written[f.Name]; ok && !bytes.Equal(other, f.content) {
			errs = append(errs, fmt.Errorf("two types would share the file %s; rename one", f.Name))
		}
		written[f.Name] = f.content
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return &all, nil
}

func (p *Package) generate(typeName, stem string, number uint16, declared map[string]bool) (*Result, error) {
	object, err := p.structNamed(typeName, stem+codeSuffix)
	if err != nil {
		return nil, err
	}
	now, err := describe(p.fset, object)
	if err != nil {
		return nil, err
	}
	old, err := readExisting(shortName(stem), typeName)
	if err != nil {
		return nil, err
	}
	if len(old.record.Versions) == 0 {
		if err := p.refuseRenamed(typeName, declared); err != nil {
			return nil, err
		}
	}
	added, err := old.record.admit(number, now)
	if err != nil {
		return nil, err
	}

	var result Result
	c := codec{pkg: p.types.Name(), path: p.types.Path(), declared: declared, typeName: typeName, builds: p.builds(typeName), current: number, now: now}
	for i, v := range old.record.Versions {
		steps, dropped, err := plan(typeName, v, now)
		if err != nil {
			return nil, err
		}
		c.versions = append(c.versions, planned{v.Number, steps})
		if added && i == len(old.record.Versions)-2 {
			result.Notes = dropNotes(v.Number, dropped)
		}
	}
	if added {
		content, err := old.record.marshal()
		if err != nil {
			return nil, err
		}
		result.Files = append(result.Files, File{old.recordName, content})
	}
	code, err := c.source()
	if err != nil {
		return nil, fmt.Errorf("the code generated for %s is not valid, which is a bug in hotline: %w", typeName, err)
	}
	if !slices.Equal(code, old.code) {
		result.Files = append(result.Files, File{old.codeName, code})
	}
	return &result, nil
}

// refuseRenamed refuses to start a record beside that of a type that is gone. If
// the type was renamed, a new version 1 would misread its old messages.
func (p *Package) refuseRenamed(typeName string, declared map[string]bool) error {
	entries, err := os.ReadDir(p.dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), recordSuffix) {
			continue
		}
		name := shortName(filepath.Join(p.dir, entry.Name()))
		var r struct{ Type string }
		if data, err := readFile(name); err == nil && json.Unmarshal(plainText(data), &r) == nil && r.Type != "" && !declared[r.Type] {
			return fmt.Errorf(`%s is the record of %s, which is gone. If that is now %s, rename the file to %s and change its "type", `+
				"so that old messages can still be read; otherwise delete it. Delete %s either way",
				name, r.Type, typeName, filepath.Base(p.stem(typeName))+recordSuffix, strings.TrimSuffix(name, recordSuffix)+codeSuffix)
		}
	}
	return err
}

func dropNotes(version uint16, paths []string) (notes []string) {
	for _, path := range paths {
		notes = append(notes, fmt.Sprintf("%s is skipped when version %d is decoded; if it was renamed, undo this run and tag the new field `sbmp:%q`",
			path, version, path[strings.LastIndex(path, ".")+1:]))
	}
	return notes
}

// existing is what earlier runs left for a type.
type existing struct {
	codeName, recordName string
	code                 []byte // nil if there is none
	record               *record
}

func readExisting(stem, typeName string) (*existing, error) {
	e := &existing{codeName: stem + codeSuffix, recordName: stem + recordSuffix}
	code, err := readFile(e.codeName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	hasCode := err == nil && !bytes.Contains(code, []byte(hidingMark))
	if e.code = plainText(code); len(code) > 0 && !bytes.Contains(e.code, []byte(header)) {
		return nil, fmt.Errorf("%s was not written by hotline gen; rename it", e.codeName)
	}

	data, err := readFile(e.recordName)
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasCode:
		return nil, fmt.Errorf("%s is missing, and with it the older layouts of %s; restore it, or delete %s to start again",
			e.recordName, typeName, e.codeName)
	case errors.Is(err, fs.ErrNotExist):
		e.record = &record{Type: typeName}
	case err != nil:
		return nil, err
	default:
		if e.record, err = parseRecord(data, typeName); err != nil {
			return nil, fmt.Errorf("cannot use %s: %w; repair it, or restore it from version control", e.recordName, err)
		}
	}
	return e, nil
}

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, maxFileSize>>20)
	}
	return data, err
}
