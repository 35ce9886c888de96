// Package atomicfile replaces files so that a reader, or a crash, sees the old
// content or the new and never a part of either.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
// pointing at it. If fill fails, the file is untouched. A device or pipe, such as
// /dev/stdout, is written in place.
func Write(name string, fill func(io.Writer) error) error {
	if err := write(name, fill); err != nil {
		// The path in the cause is the temporary file's, which means nothing to the user.
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

func write(name string, fill func(io.Writer) error) error {
	old, err := os.Stat(name)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		f, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		return buffered(f, fill)
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}

	dir, base := filepath.Split(name)
	f, err := os.OpenFile(dir+"."+base+"."+rand.Text()[:8], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if exists {
		if err := f.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
		keepOwner(f, old)
	}
	if err := buffered(f, fill); err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), name)
}

func buffered(w io.Writer, fill func(io.Writer) error) error {
	b := bufio.NewWriter(w)
	if err := fill(b); err != nil {
		return err
	}
	return b.Flush()
}
