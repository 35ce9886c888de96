package topology

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
)

// maxFileSize bounds one file. The largest is mountinfo, which reaches a few
// megabytes on a host full of containers.
const maxFileSize = 64 << 20

// The most CPUs and nodes that Linux can be built for.
const (
	maxCPUs  = 8192
	maxNodes = 1024
)

// A reader reads the small text files of sysfs and procfs. Kernels differ in
// which files they have, so a file that cannot be read is merely absent. The
// first one that is malformed sets err.
type reader struct {
	fsys fs.FS
	buf  []byte // reused from file to file
	err  error
}

func (r *reader) fail(name string, err error) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %w", name, err)
	}
}

// head returns the start of a file: all of it, or at least limit bytes. It
// avoids fs.ReadFile, whose stat and allocation outweigh the read itself here.
func (r *reader) head(name string, limit int) (string, error) {
	f, err := open(r.fsys, name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	size := 0
	for size < limit {
		if size == len(r.buf) {
			r.buf = append(r.buf, make([]byte, max(4096, size))...)
		}
		n, err := f.Read(r.buf[size:])
		size += n
		// A sysfs file comes whole, which saves a read to find its end. Those of procfs do not.
		_, direct := r.fsys.(dirFS)
		if errors.Is(err, io.EOF) || direct && err == nil && size < 4096 && strings.HasPrefix(name, "sys/devices/") {
			break
		}
		if err != nil {
			return "", err
		}
	}
	return string(r.buf[:size]), nil
}

// read returns a file's text without the padding around it. Some kernels end
// a file with a NUL, and a snapshot may have been through a Windows editor.
func (r *reader) read(name string) (string, error) {
	text, err := r.head(name, maxFileSize)
	if len(text) >= maxFileSize {
		err = fmt.Errorf("larger than the limit of %d MiB", maxFileSize>>20)
		r.fail(name, err)
		return "", err
	}
	return strings.Trim(text, " \t\r\n\x00\ufeff"), err
}

func (r *reader) text(name string) (string, bool) {
	text, err := r.read(name)
	return text, err == nil
}

// parsed reads a file and parses it, reporting whether both worked.
func parsed[T any](r *reader, name string, parse func(string) (T, error)) (value T, ok bool) {
	text, ok := r.text(name)
	if !ok {
		return value, false
	}
	value, err := parse(text)
	if err != nil {
		r.fail(name, err)
	}
	return value, err == nil
}

func (r *reader) list(name string) (Set, bool) { return parsed(r, name, ParseSet) }

// atMost returns s, unless the file name has listed more than any kernel could.
func (r *reader) atMost(limit int, name string, s Set) Set {
	if s.Len() > limit {
		r.fail(name, fmt.Errorf("lists %d, and the limit is %d", s.Len(), limit))
		return Set{}
	}
	return s
}

// listOrMask reads a set that the kernel offers in two formats, of which old
// kernels have only the mask.
func (r *reader) listOrMask(list, mask string) (Set, bool) {
	if s, ok := r.list(list); ok {
		return s, true
	}
	return parsed(r, mask, parseMask)
}

func (r *reader) number(name string) (int64, bool) { return parsed(r, name, parseNumber) }

func parseNumber(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.20q is not a number", text)
	}
	return n, nil
}

// numbered returns the N of each entry of dir that is named prefixN.
func (r *reader) numbered(dir, prefix string) Set {
	entries, _ := fs.ReadDir(r.fsys, dir) // an absent directory has no entries
	var b bitmap
	for _, e := range entries {
		if digits, ok := strings.CutPrefix(e.Name(), prefix); ok {
			if n, err := strconv.ParseUint(digits, 10, 16); err == nil {
				b.add(int(n))
			}
		}
	}
	return b.set()
}

// field returns the value on the first line of text that reads "key: value".
func field(text, key string) (string, bool) {
	for line := range strings.Lines(text) {
		if k, value, ok := strings.Cut(line, ":"); ok && strings.TrimSpace(k) == key {
			return strings.TrimSpace(value), true
		}
	}
	return "", false
}
