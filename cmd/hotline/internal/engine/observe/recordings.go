package observe

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxMerged bounds the recordings that are merged, as they are on disk. In memory
// they take some thirty times as much.
const maxMerged = 32 << 20

// expand replaces each directory with the recordings in it, and drops a file that is
// named again.
func expand(names []string) (files []string, err error) {
	seen := map[string]bool{}
	add := func(name string) {
		if abs, _ := filepath.Abs(name); !seen[abs] { // a name that fails is reported when it is opened
			seen[abs], files = true, append(files, name)
		}
	}
	for _, name := range names {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			add(name)
			continue
		}
		entries, err := os.ReadDir(name)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !strings.HasSuffix(e.Name(), ".hotline") })
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s is a directory without recordings (*.hotline): 'hotline watch' saves one only when it finds something", name)
		}
		for _, e := range entries {
			add(filepath.Join(name, e.Name()))
		}
	}
	return files, nil
}

// recordings gathers those among some files.
type recordings struct {
	only   *evidence.Recording
	merger evidence.Merger
	size   int64
}

func (r *recordings) add(f *os.File, in io.Reader, alone bool) (err error) {
	if alone {
		r.only, err = evidence.Decode(in)
		return err
	}
	if info, err := f.Stat(); err == nil {
		r.size += info.Size()
	}
	if r.size > maxMerged {
		return fmt.Errorf("with it the recordings come to more than the limit of %d MiB: name fewer, such as one night's with a pattern like 20270115T0*", maxMerged>>20)
	}
	rec, err := evidence.Decode(in)
	if err != nil {
		return err
	}
	return r.merger.Add(f.Name(), rec)
}

// all returns them as one, or nil if there were none.
func (r *recordings) all() (*evidence.Recording, error) {
	if r.only != nil {
		return r.only, nil
	}
	return r.merger.Recording()
}
