package gobin

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"go/version"
)

// Word positions in runtime.moduledata. They are the same from Go 1.20 on, as
// far as wordTypes. Later words move between releases.
const (
	wordHeader    = 0
	wordNames     = 1 // each table is a slice: pointer, length, capacity
	wordUnits     = 4
	wordFiles     = 7
	wordValues    = 10
	wordFuncs     = 13
	wordIndex     = 16
	wordText      = 22 // each range is a start and an end
	wordData      = 24
	wordTypes     = 37
	moduleWords   = 48
	tableMagic    = 0xfffffff1
	headerSize    = 72
	headerNamesAt = 32 // where the header gives the offset of the names
)

const wordSize = 8

var le = binary.LittleEndian

// readTable finds the runtime's description of the program without the help of
// symbols or section names, which stripping and external linkers change.
func (f *File) readTable() (*table, error) {
	for _, p := range f.ELF.Progs {
		if p.Type != elf.PT_LOAD || p.Flags&elf.PF_W == 0 {
			continue
		}
		start := (p.Vaddr + 7) &^ 7
		data := f.Read(start, p.Filesz)
		for ; len(data) >= moduleWords*8; data = data[8:] {
			header, names := le.Uint64(data), le.Uint64(data[8:])
			// The names follow the header closely, which rules out nearly every word.
			if header == 0 || names-header < headerSize || names-header > 4096 {
				continue
			}
			h := f.Read(header, headerSize)
			if len(h) == headerSize && le.Uint32(h) == tableMagic && le.Uint64(h[headerNamesAt:]) == names-header {
				return f.newTable(data, h)
			}
		}
	}
	return nil, errors.New("no table in a known format")
}

func (f *File) newTable(module, header []byte) (*table, error) {
	word := func(i int) uint64 { return le.Uint64(module[8*i:]) }
	slice := func(i int, elemSize uint64) []byte { return f.Read(word(i), word(i+1)*elemSize) }
	t := &table{
		text:    word(wordText),
		quantum: uint64(header[6]),
		names:   slice(wordNames, 1),
		units:   slice(wordUnits, 4),
		files:   slice(wordFiles, 1),
		values:  slice(wordValues, 1),
		funcs:   slice(wordFuncs, 1),
		index:   slice(wordIndex, 8),
	}
	if len(t.index) < 16 || t.quantum == 0 {
		return nil, errors.New("it lists no function")
	}
	f.table = t
	f.Text, f.Types = Range{word(wordText), word(wordText + 1)}, Range{word(wordTypes), word(wordTypes + 1)}
	if version.Compare(version.Lang(f.GoVersion), "go1.27") >= 0 { // a length comes between the two
		f.Types.End = word(wordTypes + 2)
	}
	for i := range f.Data {
		f.Data[i] = Range{word(wordData + 2*i), word(wordData + 2*i + 1)}
	}
	// The word that locates the inlining trees is the one that makes sense of them.
	for i := wordTypes; i < moduleWords; i++ {
		if t.funcData = word(i); f.inliningIsSane() {
			return t, nil
		}
	}
	t.funcData = 0
	return t, nil
}

// inlines reports whether the compiler has inlined any call.
func (f *File) inlines() bool {
	for fn := range f.Funcs() {
		if fn.inlineTree != noFuncData {
			return true
		}
	}
	return false
}

// inliningIsSane checks the first few inlining trees against the other tables.
func (f *File) inliningIsSane() bool {
	const enough = 20
	t, checked, named := f.table, 0, false
	for i := 0; i < t.count() && checked < enough; i++ {
		fn := f.funcAt(i)
		if fn == nil || fn.inlineTree == noFuncData {
			continue
		}
		name, parent, ok := fn.inlinedCall(0)
		if !ok || int(name) >= len(t.names) || name > 0 && t.names[name-1] != 0 || parent >= fn.End {
			return false
		}
		// A name may be the first in the table, but a stretch of zeros is no tree.
		checked, named = checked+1, named || name > 0
	}
	return named
}
