//go:build !unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
)

// openDescriptor is not reached: only standard output and error have a number here.
func openDescriptor(int) (*os.File, error) { return nil, errors.ErrUnsupported }

func checkDescriptor(int) error { return nil }

func checkAccess(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return fs.ErrPermission
	}
	return nil
}
