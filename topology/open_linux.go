package topology

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
)

func open(fsys fs.FS, name string) (io.ReadCloser, error) {
	dir, ok := fsys.(dirFS)
	if !ok || dir.root == "" || !fs.ValidPath(name) {
		return fsys.Open(name)
	}
	for {
		// O_NONBLOCK keeps a named pipe in a snapshot from hanging the reader.
		fd, err := syscall.Open(dir.root+"/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
		if err == nil {
			return descriptor(fd), nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

type descriptor int

func (fd descriptor) Read(p []byte) (int, error) {
	for {
		n, err := syscall.Read(int(fd), p)
		if n == 0 && err == nil {
			return 0, io.EOF
		}
		if !errors.Is(err, syscall.EINTR) {
			return max(n, 0), err
		}
	}
}

func (fd descriptor) Close() error { return syscall.Close(int(fd)) }
