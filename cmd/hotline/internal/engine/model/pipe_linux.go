package model

import (
	"os"

	"golang.org/x/sys/unix"
)

func widen(pipe *os.File) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, pipeSize) // A narrow pipe is only slower.
}
