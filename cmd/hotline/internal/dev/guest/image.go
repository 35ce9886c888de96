package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Modes in a cpio archive.
const (
	modeDir     = 0o040755
	modeTempDir = 0o041777
	modeFile    = 0o100755
)

// An image writes an initramfs: a cpio archive in the "newc" format. It is not compressed,
// since an emulated CPU would be slow to unpack it. The first error is returned by close.
type image struct {
	w       *bufio.Writer
	dirs    map[string]bool
	entries int
	err     error
}

func newImage(w io.Writer) *image {
	m := &image{w: bufio.NewWriter(w), dirs: map[string]bool{"/": true, "/tmp": true}}
	m.entry("/tmp", modeTempDir, nil)
	return m
}

func (m *image) dir(name string) {
	if !m.dirs[name] {
		m.dirs[name] = true
		m.dir(path.Dir(name))
		m.entry(name, modeDir, nil)
	}
}

func (m *image) file(name string, data []byte) {
	m.dir(path.Dir(name))
	m.entry(name, modeFile, data)
}

func (m *image) copy(name, source string) {
	data, err := os.ReadFile(source)
	m.err = cmp.Or(m.err, err)
	m.file(name, data)
}

// copyTree adds the regular files under root, if it exists, at their own paths.
func (m *image) copyTree(root string) error {
	err := filepath.WalkDir(root, func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			m.copy(name, name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (m *image) entry(name string, mode int, data []byte) {
	const headerSize = 110
	m.entries++
	fmt.Fprint(m.w, "070701")
	// Inode, mode, uid, gid, links, mtime, size, four device numbers, name size, checksum.
	for _, field := range []int{m.entries, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0} {
		fmt.Fprintf(m.w, "%08x", field)
	}
	fmt.Fprint(m.w, name, "\x00", padding(headerSize+len(name)+1))
	_, _ = m.w.Write(data) // the error surfaces at Flush
	fmt.Fprint(m.w, padding(len(data)))
}

func padding(size int) string { return "\x00\x00\x00"[:-size&3] }

func (m *image) close() error {
	m.entry("TRAILER!!!", 0, nil)
	return cmp.Or(m.err, m.w.Flush())
}
