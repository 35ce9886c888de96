package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// A Destination is where [Write] puts what is written to a name.
type Destination struct {
	path string      // absolute, and without links; a stream's is as it was given
	old  fs.FileInfo // nil if nothing is there yet
	fd   int         // the open descriptor that the name stands for, or -1
}

// Check returns name's destination, or the reason why it cannot be written. It
// changes nothing, so that a mistake can be caught before the work is done.
func Check(name string) (Destination, error) {
	d, err := find(name)
	switch {
	case err != nil:
	case d.old != nil && d.old.IsDir():
		err = errors.New("that is a directory; name a file")
	case d.fd >= 0:
		err = checkDescriptor(d.fd)
	case d.inPlace():
		err = checkAccess(d.path) // Opening a pipe would wait for its reader, and closing it would end that.
	default:
		err = d.checkFile()
	}
	return d, cause(err)
}

func (d Destination) checkFile() error {
	if d.old != nil {
		if err := checkAccess(d.path); err != nil {
			return fmt.Errorf("the file is not writable (%w)", err)
		}
	}
	f, err := d.createTemp()
	if err != nil {
		return fmt.Errorf("no file can be made in %s (%w)", filepath.Dir(d.path), cause(err))
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// Replaces reports whether writing to d would lose the named file, which need not exist yet.
func (d Destination) Replaces(name string) bool {
	other, err := find(name)
	switch {
	case err != nil || d.inPlace():
		return false
	case d.old != nil && other.old != nil:
		return os.SameFile(d.old, other.old)
	}
	return d.path == other.path
}

// Existing returns the path of the file that writing to d would replace, if there is one.
func (d Destination) Existing() (path string, ok bool) { return d.path, d.old != nil && !d.inPlace() }

func (d Destination) inPlace() bool { return d.fd >= 0 || d.old != nil && !d.old.Mode().IsRegular() }

func (d Destination) createTemp() (*os.File, error) {
	return os.OpenFile(filepath.Join(filepath.Dir(d.path), ".hotline-"+rand.Text()[:8]), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

var descriptorPath = regexp.MustCompile(`^(?:/dev|/proc/` + strconv.Itoa(os.Getpid()) + `(?:/task/\d+)?)/fd/(\d{1,9})$`)

// find follows links one at a time, because the last may point at a file that
// is yet to be made, and one on the way may stand for a descriptor.
func find(name string) (d Destination, err error) {
	d = Destination{path: name, fd: -1}
	if d.old, err = os.Stat(name); err == nil {
		for i, stream := range []*os.File{os.Stdout, os.Stderr} {
			if info, err := stream.Stat(); err == nil && info.Mode().IsRegular() && os.SameFile(info, d.old) {
				d.fd = i + 1
				return d, nil
			}
		}
	}
	if errors.Is(err, syscall.ENAMETOOLONG) {
		return d, err
	}
	const mostLinks = 40
	for range mostLinks {
		dir, base := filepath.Split(name)
		resolved, err := resolveDir(dir)
		if err != nil && d.inPlace() {
			return d, nil // a device of Windows
		} else if err != nil {
			return d, err
		}
		name = filepath.Join(resolved, base)
		if m := descriptorPath.FindStringSubmatch(name); m != nil {
			d.fd, err = strconv.Atoi(m[1])
			return d, err
		}
		link, err := os.Readlink(name)
		if err != nil {
			if !d.inPlace() {
				d.path = name
			}
			return d, nil
		}
		if name = link; !filepath.IsAbs(link) {
			name = resolved + string(filepath.Separator) + link // Join would drop "x/..", though x may be a link.
		}
	}
	return d, errors.New("its symbolic links form a loop")
}

// resolveDir returns the absolute path, without links, of a directory as [filepath.Split] gives it.
func resolveDir(dir string) (string, error) {
	if info, err := os.Stat(dir + "."); errors.Is(err, fs.ErrPermission) {
		return "", err
	} else if err != nil || !info.IsDir() {
		return "", missingDir(filepath.Clean(dir))
	}
	path, err := filepath.EvalSymlinks(dir + ".")
	if err != nil || !filepath.IsLocal(path) && !strings.HasPrefix(path, "..") {
		return path, err
	}
	cwd, err := os.Getwd()
	if err == nil {
		cwd, err = filepath.EvalSymlinks(cwd)
	}
	return filepath.Join(cwd, path), err
}

type missingDir string

func (d missingDir) Error() string { return "there is no directory " + string(d) }
func (missingDir) Unwrap() error   { return fs.ErrNotExist }
