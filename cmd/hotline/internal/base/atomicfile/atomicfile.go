// Package atomicfile replaces files so that a reader, or a crash, sees the old
// content or the new and never a part of either.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// WriteFile replaces the named file with data. See [Write].
func WriteFile(name string, data []byte) error {
	return Write(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write replaces the named file with what fill writes. An existing file keeps
// its permissions and, where the system allows, its owner; a symbolic link keeps
// pointing at it. If fill fails, the file is untouched. A device, a pipe and a
// stream that is already open, such as /dev/stdout or the file behind it, are
// written in place, after what they have been sent so far.
func Write(name string, fill func(io.Writer) error) error {
	d, err := find(name)
	if err == nil && d.inPlace() {
		err = d.stream(fill)
	} else if err == nil {
		err = d.replace(fill)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, cause(err))
	}
	return nil
}

// cause drops an error's path, which may be a temporary file's.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (d Destination) stream(fill func(io.Writer) error) (err error) {
	var f *os.File
	switch d.fd {
	case 1:
		return buffered(os.Stdout, fill)
	case 2:
		return buffered(os.Stderr, fill)
	case -1:
		f, err = os.OpenFile(d.path, os.O_WRONLY, 0)
	default:
		f, err = openDescriptor(d.fd)
	}
	if err != nil {
		return err
	}
	return errors.Join(buffered(f, fill), f.Close())
}

func (d Destination) replace(fill func(io.Writer) error) error {
	f, err := d.createTemp()
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if d.old != nil {
		if err := f.Chmod(d.old.Mode().Perm()); err != nil {
			return err
		}
		keepOwner(f, d.old)
	}
	if err := buffered(f, fill); err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), d.path); !errors.Is(err, syscall.EBUSY) {
		return err
	}
	// A file that is mounted into a container can only be overwritten.
	data, err := os.ReadFile(f.Name())
	if err != nil {
		return err
	}
	return os.WriteFile(d.path, data, 0o666)
}

func buffered(w io.Writer, fill func(io.Writer) error) error {
	b := bufio.NewWriter(w)
	if err := fill(b); err != nil {
		return err
	}
	return b.Flush()
}
