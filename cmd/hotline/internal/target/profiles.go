package target

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
)

// The test flags that make a test binary write a profile, and all that bear on one.
var (
	profileFiles = []string{"blockprofile", "cpuprofile", "memprofile", "mutexprofile", "trace"}
	profileFlags = append([]string{"blockprofilerate", "memprofilerate", "mutexprofilefraction"}, profileFiles...)
)

// WithoutProfiles returns the flags for a run that must not be slowed by the
// user's profiles, or overwrite them.
func (f *Flags) WithoutProfiles() *Flags {
	plain := *f
	plain.Test = slices.DeleteFunc(slices.Clone(f.Test), func(word string) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(word, "-test."), "=")
		return slices.Contains(profileFlags, name)
	})
	return &plain
}

// testFlag returns the last value that a test flag was given.
func (f *Flags) testFlag(name string) string {
	for _, word := range slices.Backward(f.Test) {
		if value, ok := strings.CutPrefix(word, "-test."+name+"="); ok {
			return value
		}
	}
	return ""
}

// ProfileFlag returns the name of a flag that asks for a profile, if there is one.
func (f *Flags) ProfileFlag() string {
	if i := slices.IndexFunc(profileFiles, func(name string) bool { return f.testFlag(name) != "" }); i >= 0 {
		return profileFiles[i]
	}
	return ""
}

// placeProfiles makes output paths relative to where the go command runs, as
// "go test" does. A test binary would take them from its package's directory.
func (f *Flags) placeProfiles() error {
	dir := f.testFlag("outputdir")
	if dir == "" && f.ProfileFlag() == "" && f.testFlag("artifacts") == "" {
		return nil
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(f.Dir, dir)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	f.Test = append(f.Test, "-test.outputdir="+dir)
	for _, name := range profileFiles {
		file := f.testFlag(name)
		if file == "" {
			continue
		}
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		if _, err := atomicfile.Check(file); err != nil {
			return fmt.Errorf("-%s %s: %w", name, f.testFlag(name), err)
		}
	}
	return nil
}
