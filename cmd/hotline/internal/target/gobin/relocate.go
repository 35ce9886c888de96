package gobin

import (
	"cmp"
	"debug/elf"
	"slices"
)

// A relocation is a pointer that the dynamic loader fills in. Some linkers leave
// it as zero in a position-independent file.
type relocation struct{ addr, value uint64 }

func (f *File) readRelocations() (all []relocation) {
	const entrySize = 24
	for _, s := range f.ELF.Sections {
		if s.Type != elf.SHT_RELA {
			continue
		}
		for rela := f.Read(s.Addr, s.Size); len(rela) >= entrySize; rela = rela[entrySize:] {
			if elf.R_SYM64(le.Uint64(rela[8:])) == 0 {
				all = append(all, relocation{le.Uint64(rela), le.Uint64(rela[16:])})
			}
		}
	}
	slices.SortFunc(all, func(a, b relocation) int { return cmp.Compare(a.addr, b.addr) })
	return all
}

// relocate fills in the pointers in data, which is the image at addr.
func (f *File) relocate(addr uint64, data []byte) {
	first, _ := slices.BinarySearchFunc(f.relocations, addr, func(r relocation, addr uint64) int { return cmp.Compare(r.addr, addr) })
	for _, r := range f.relocations[first:] {
		at := r.addr - addr
		if at >= uint64(len(data)) || len(data[at:]) < wordSize {
			return
		}
		le.PutUint64(data[at:], r.value)
	}
}
