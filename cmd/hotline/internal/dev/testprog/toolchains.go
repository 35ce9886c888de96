package testprog

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Toolchain is a release of Go, and an architecture to build Linux programs for.
type Toolchain struct{ Go, Arch string }

// Releases returns the releases of Go that the variable HOTLINE_TOOLCHAINS lists,
// or else the one at hand.
func Releases() []string { return strings.Fields(cmp.Or(os.Getenv("HOTLINE_TOOLCHAINS"), "local")) }

// EachToolchain runs f for amd64 and arm64 with each of the [Releases].
func EachToolchain(t *testing.T, f func(*testing.T, Toolchain)) {
	for _, release := range Releases() {
		for _, arch := range []string{"amd64", "arm64"} {
			t.Run(release+"-"+arch, func(t *testing.T) { f(t, Toolchain{release, arch}) })
		}
	}
}

// Build builds the main package in dir, which is a module of its own, and returns
// the executable.
func (c Toolchain) Build(t testing.TB, dir string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-o", path}, flags...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN="+c.Go, "GOOS=linux", "GOARCH="+c.Arch, "CGO_ENABLED=0", "GOWORK=off", "GOROOT=")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s with %v: %v\n%s", dir, c, err, out)
	}
	return path
}
