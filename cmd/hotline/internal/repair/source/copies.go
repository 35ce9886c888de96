package source

import (
	"os"
	"path/filepath"
	"strings"
)

// IsCopy reports whether dir lies in a module cache, a vendor directory or a Go
// installation. The go command owns the files there, so they must not be edited.
func IsCopy(dir string) bool {
	has := func(path ...string) bool {
		_, err := os.Stat(filepath.Join(dir, filepath.Join(path...)))
		return err == nil
	}
	versioned := false // as a module's directory is in the cache
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		switch name := filepath.Base(dir); {
		case name == "vendor" && has("modules.txt"), name == "src" && has("runtime", "proc.go"), versioned && has("cache", "download"):
			return true
		case strings.Contains(name, "@v"):
			versioned = true
		}
	}
	return false
}
