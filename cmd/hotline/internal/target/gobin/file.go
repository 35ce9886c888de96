// Package gobin reads a Go program's ELF file: its functions, their code and
// their source positions with inlining. It needs only the runtime's own tables,
// which stripping leaves in place.
//
// All addresses are as linked. A position-independent program runs at some
// distance from them, which callers subtract.
package gobin

import (
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"go/version"
	"io"
	"os"
	"strings"
)

// The releases of Go whose programs hotline is tested on.
const (
	oldestGo = "go1.21"
	newestGo = "go1.27"
)

// ErrNotGo is the error of opening a program that Go did not build.
var ErrNotGo = errors.New("not a Go program")

// A Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Has reports whether addr is in the range.
func (r Range) Has(addr uint64) bool { return r.Start <= addr && addr < r.End }

// Size returns how many addresses the range has.
func (r Range) Size() uint64 { return max(r.Start, r.End) - r.Start }

// A File is an open Go executable.
type File struct {
	ELF       *elf.File
	GoVersion string // such as "go1.26.8"
	Package   string // import path of the main package
	Module    string // path of the main module
	Sanitizer string // the build flag, such as "-race", that added checks to every access

	// Text holds the Go code, and Types the descriptors of types.
	Text, Types Range
	// Data holds the variables: with and without pointers, and with and without
	// initial values.
	Data [4]Range

	file        *os.File
	size        uint64
	relocations []relocation // by address
	table       *table
}

// Open reads the executable at path.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if err := f.load(); err != nil {
		file.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) load() error {
	info, err := buildinfo.Read(f.file)
	if err != nil {
		return ErrNotGo
	}
	// The version may be followed by experiments.
	f.GoVersion, _, _ = strings.Cut(info.GoVersion, " ")
	f.Package, f.Module = info.Path, info.Main.Path
	for _, s := range info.Settings {
		if s.Value == "true" && (s.Key == "-race" || s.Key == "-asan" || s.Key == "-msan") {
			f.Sanitizer = s.Key
		}
	}
	if f.ELF, err = elf.NewFile(f.file); err != nil {
		return fmt.Errorf("not a Linux executable: %w", err)
	}
	if f.ELF.Class != elf.ELFCLASS64 || f.ELF.Data != elf.ELFDATA2LSB {
		return fmt.Errorf("built for %v, and only 64-bit little-endian programs can be sampled", f.ELF.Machine)
	}
	stat, err := f.file.Stat()
	if err != nil {
		return err
	}
	f.size = uint64(stat.Size())
	f.relocations = f.readRelocations()
	if f.table, err = f.readTable(); err != nil {
		return fmt.Errorf("cannot read the function table of this %s program (%w): rebuild it with %s to %s", f.GoVersion, err, oldestGo, newestGo)
	}
	return nil
}

// Close releases the file.
func (f *File) Close() error { return f.file.Close() }

// Supported reports whether hotline is tested on the release of Go that built the
// program, and has found its inlined calls, if any. If not, no cause can be ruled out.
func (f *File) Supported() bool { return f.VersionWarning() == "" }

// VersionWarning says why the program is not [File.Supported], or is empty.
func (f *File) VersionWarning() string {
	switch lang := version.Lang(f.GoVersion); {
	case version.Compare(lang, oldestGo) < 0 || version.Compare(lang, newestGo) > 0:
		return fmt.Sprintf("the program was built by %s, and hotline knows %s to %s: names and causes may be missing", f.GoVersion, oldestGo, newestGo)
	case f.table.funcData == 0 && f.inlines():
		return "the program's table of inlined calls cannot be found, so locks may be missed and lines may be wrong"
	}
	return ""
}

// Read returns up to n bytes of the program's image at addr. It returns fewer
// if the segment ends first, and none if addr is not in the file.
func (f *File) Read(addr, n uint64) []byte {
	for _, p := range f.ELF.Progs {
		if p.Type != elf.PT_LOAD || addr < p.Vaddr || addr-p.Vaddr >= p.Filesz {
			continue
		}
		n = min(n, p.Filesz-(addr-p.Vaddr))
		if n > f.size { // a damaged header could claim any size
			return nil
		}
		data := make([]byte, n)
		got, err := p.ReadAt(data, int64(addr-p.Vaddr))
		if err != nil && !errors.Is(err, io.EOF) {
			return nil
		}
		f.relocate(addr, data[:got])
		return data[:got]
	}
	return nil
}

// Word returns the word of the program's image at addr, or zero.
func (f *File) Word(addr uint64) uint64 {
	if word := f.Read(addr, wordSize); len(word) == wordSize {
		return le.Uint64(word)
	}
	return 0
}

// IsData reports whether addr lies in the program's writable data, where its
// package-level variables are.
func (f *File) IsData(addr uint64) bool {
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_W != 0 && addr-p.Vaddr < p.Memsz {
			return true
		}
	}
	return false
}
