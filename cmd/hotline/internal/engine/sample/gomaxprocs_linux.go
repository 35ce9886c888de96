package sample

import (
	"os"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// GOMAXPROCS reads a running Go program's setting from its memory, without
// stopping it. It returns zero if the program may not be read.
func GOMAXPROCS(pid int) int {
	file, err := gobin.Open(proc.Path(pid, "exe"))
	if err != nil {
		return 0
	}
	defer file.Close()
	memory, err := os.Open(proc.Path(pid, "mem"))
	if err != nil {
		return 0
	}
	defer memory.Close()
	program, err := code.New(file)
	entry, alive := proc.EntryPoint(pid)
	if err != nil || !alive {
		return 0
	}
	runtime, _ := goruntime.New(goruntime.NewMemory(memory), debuginfo.OpenStripped(program), entry-file.ELF.Entry)
	return runtime.GOMAXPROCS()
}
