//go:build !windows

package model

import (
	"os"
	"os/exec"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/patch"
)

func newPipe() (r, w *os.File, err error) {
	if r, w, err = os.Pipe(); err == nil {
		widen(w)
	}
	return r, w, err
}

// pass gives cmd a file, and returns the number by which it will know it.
func pass(cmd *exec.Cmd, f *os.File) uintptr {
	cmd.ExtraFiles = []*os.File{f}
	return patch.PipeFD
}
