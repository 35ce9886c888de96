package topology

import (
	"io/fs"
	"os"
)

// Dir returns the file system under the directory root, as [os.DirFS] does. On
// Linux this package reads it about twice as fast, by sparing each tiny file
// the system calls that set up an [os.File].
func Dir(root string) fs.FS { return dirFS{os.DirFS(root), root} }

type dirFS struct {
	fs.FS
	root string
}
