package sample

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// GOMAXPROCS reads a running Go program's setting from its memory, without
// stopping it. It returns zero if the program is stripped or may not be read.
func GOMAXPROCS(pid int) int {
	file, err := elf.Open(proc.Path(pid, "exe"))
	if err != nil {
		return 0
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "runtime.gomaxprocs" })
	entry, alive := proc.EntryPoint(pid)
	memory, err := os.Open(proc.Path(pid, "mem"))
	if err != nil {
		return 0
	}
	defer memory.Close()
	var value [4]byte
	if i >= 0 && alive {
		_, _ = memory.ReadAt(value[:], int64(symbols[i].Value+entry-file.Entry)) // it stays zero
	}
	return int(binary.NativeEndian.Uint32(value[:]))
}
