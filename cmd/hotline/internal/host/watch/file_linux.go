package watch

import "golang.org/x/sys/unix"

// A fileID tells executables apart, whatever they are called in their containers.
type fileID struct {
	device, inode uint64
	modified      unix.Timespec // an inode may be reused
}

func identify(path string) (fileID, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return fileID{uint64(stat.Dev), stat.Ino, stat.Mtim}, err //nolint:unconvert // its type varies
}
