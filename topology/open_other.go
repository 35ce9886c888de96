//go:build !linux

package topology

import (
	"io"
	"io/fs"
)

func open(fsys fs.FS, name string) (io.ReadCloser, error) { return fsys.Open(name) }
