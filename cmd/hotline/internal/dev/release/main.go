// Release builds an archive of hotline for each platform, and their checksums.
// Run it at the top of the repository: go tool release -version v1.2.3.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
)

const platforms = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"

func main() {
	version := flag.String("version", "", "the release's `version`, such as v1.2.3")
	list := flag.String("platforms", platforms, "the `list` of platforms")
	dir := flag.String("o", "dist", "write to this `directory`")
	flag.Parse()
	if err := release(*version, strings.Split(*list, ","), *dir); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(2)
	}
}

func release(version string, platforms []string, dir string) error {
	if !semver.IsValid(version) {
		return fmt.Errorf("%q is not a version: pass one such as -version v1.2.3", version)
	}
	if _, err := os.Stat("cmd/hotline"); err != nil {
		return errors.New("run this at the top of the repository")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var sums strings.Builder
	for _, platform := range platforms {
		goos, goarch, ok := strings.Cut(platform, "/")
		if !ok {
			return fmt.Errorf("%q is not a platform: write one such as linux/arm64", platform)
		}
		files, err := contents(version, goos, goarch)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		top := strings.Join([]string{"hotline", version, goos, goarch}, "_")
		name, pack := top+".tar.gz", writeTar
		if goos == "windows" {
			name, pack = top+".zip", writeZip
		}
		sum := sha256.New()
		err = atomicfile.Write(filepath.Join(dir, name), func(w io.Writer) error { return pack(io.MultiWriter(w, sum), top, files) })
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sum.Sum(nil), name)
		fmt.Println(filepath.Join(dir, name))
	}
	return atomicfile.WriteFile(filepath.Join(dir, "SHA256SUMS"), []byte(sums.String()))
}

// contents builds hotline for a platform, and returns it with its manual and licences.
func contents(version, goos, goarch string) ([]file, error) {
	temp, err := os.MkdirTemp("", "release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	goTool := func(args ...string) (string, error) {
		cmd := exec.Command("go", args...)
		cmd.Env, cmd.Stderr = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
		out, err := cmd.Output()
		return string(out), err
	}

	name := "hotline"
	if goos == "windows" {
		name += ".exe"
	}
	ldflags := "-ldflags=-s -w -X github.com/hotline-go/hotline/cmd/hotline/internal/cli.release=" + version
	if _, err := goTool("build", "-trimpath", ldflags, "-o", filepath.Join(temp, name), "./cmd/hotline"); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(filepath.Join(temp, name))
	if err != nil {
		return nil, err
	}
	linked, err := goTool("list", "-deps", "-f", "{{if .Standard}}Go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}", "./cmd/hotline")
	if err != nil {
		return nil, err
	}
	licences, err := notices(linked)
	if err != nil {
		return nil, err
	}
	files := []file{{name, 0o755, binary}, {"THIRD-PARTY-LICENSES", 0o644, licences}}

	manual, _ := filepath.Glob("docs/*") // The pattern is valid.
	for _, name := range append([]string{"LICENSE", "README.md", "BENCHMARKS.md", "CHANGELOG.md"}, manual...) {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{filepath.ToSlash(name), 0o644, data})
	}
	return files, nil
}
