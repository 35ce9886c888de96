package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// findKernel returns a kernel image for arch, and fetches one the first time.
func findKernel(ctx context.Context, arch string) (string, error) {
	variable := "HOTLINE_KERNEL_" + strings.ToUpper(arch)
	if kernel := os.Getenv(variable); kernel != "" {
		if _, err := os.Stat(kernel); err != nil {
			return "", fmt.Errorf("%s: %w", variable, err)
		}
		return kernel, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "hotline", "guest", arch)
	unlock, err := lockDir(dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	kernel := filepath.Join(dir, "vmlinuz")
	if _, err := os.Stat(kernel); err == nil {
		return kernel, nil
	}
	fmt.Fprintf(os.Stderr, "guest: fetching Debian's %s kernel into %s\n", arch, dir)
	if err := fetchKernel(ctx, arch, kernel); err != nil {
		return "", fmt.Errorf("fetching a kernel: %w\nWithout Debian's apt sources, set %s to a kernel image", err, variable)
	}
	return kernel, nil
}

// fetchKernel unpacks the image from Debian's cloud kernel package. It uses the
// machine's apt sources with a private state, so it needs no privilege and
// installs nothing.
func fetchKernel(ctx context.Context, arch, kernel string) error {
	work, err := os.MkdirTemp(filepath.Dir(kernel), "fetch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.MkdirAll(work+"/lists/partial", 0o777); err != nil {
		return err
	}
	apt := aptState{work, arch}
	// One unreachable source fails the update, though the others may suffice.
	_, updateErr := apt.run(ctx, "apt-get", "update")
	name, err := apt.kernelPackage(ctx)
	if err != nil {
		return errors.Join(err, updateErr)
	}
	if _, err := apt.run(ctx, "apt-get", "download", name); err != nil {
		return err
	}
	deb, err := onlyMatch(work, "*.deb")
	if err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, "dpkg-deb", "--extract", deb, work).CombinedOutput(); err != nil {
		return fmt.Errorf("dpkg-deb: %w\n%s", err, out)
	}
	image, err := onlyMatch(work+"/boot", "vmlinuz-*")
	if err != nil {
		return err
	}
	return os.Rename(image, kernel)
}

func onlyMatch(dir, pattern string) (string, error) {
	matches, _ := fs.Glob(os.DirFS(dir), pattern)
	if len(matches) != 1 {
		return "", fmt.Errorf("%d files match %s, want one", len(matches), pattern)
	}
	return filepath.Join(dir, matches[0]), nil
}

// An aptState is a directory with package lists for one architecture.
type aptState struct{ dir, arch string }

func (a aptState) run(ctx context.Context, tool string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, tool, append([]string{
		"-o", "Dir::State=" + a.dir, "-o", "Dir::State::status=/dev/null", "-o", "Dir::Cache=" + a.dir,
		"-o", "APT::Architecture=" + a.arch, "-o", "APT::Architectures=" + a.arch,
		"-o", "Acquire::Languages=none", "-o", "Acquire::Retries=2",
	}, args...)...)
	cmd.Dir = a.dir
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", tool, args[0], err, out)
	}
	return out, nil
}

var imageDependency = regexp.MustCompile(`Depends: (linux-image-\S+)`)

// kernelPackage prefers Linux 6.12, which is optional in Debian 12 and the
// default in Debian 13.
func (a aptState) kernelPackage(ctx context.Context) (string, error) {
	for _, meta := range []string{"linux-image-6.12-cloud-", "linux-image-cloud-"} {
		out, _ := a.run(ctx, "apt-cache", "depends", meta+a.arch)
		if m := imageDependency.FindSubmatch(out); m != nil {
			return string(m[1]), nil
		}
	}
	return "", fmt.Errorf("apt knows no linux-image-cloud-%s", a.arch)
}
