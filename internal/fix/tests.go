package fix

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/internal/target"
)

// test runs the tests of the benchmark's package, and of the user's packages
// that c changes.
func (s *session) test(ctx context.Context, fix *Fix, trial Trial, c *candidate, b target.Builder) error {
	paths := []string{trial.Package.ImportPath}
	for _, name := range c.tree.changedSince(s.tree) {
		if pkg := c.tree.packageOf(name); isOwn(pkg) && !slices.Contains(paths, pkg.PkgPath) {
			paths = append(paths, pkg.PkgPath)
		}
	}
	fix.Tested = nil
	for _, path := range paths {
		s.Progress.Set("%s: testing %s", fix.Subject, path)
		pkg, err := s.find(ctx, path)
		if err != nil {
			return err
		}
		if !pkg.HasTests() {
			continue
		}
		if err := s.runTests(ctx, b, pkg); err != nil {
			if s.runTests(ctx, trial.Before, pkg) != nil {
				return fmt.Errorf("the tests of %s fail, with the change and without it:\n%w", path, err)
			}
			return fmt.Errorf("the tests of %s fail with the change:\n%w", path, err)
		}
		fix.Tested = append(fix.Tested, path)
	}
	return nil
}

func (s *session) runTests(ctx context.Context, b target.Builder, pkg *target.Package) error {
	bin, err := b.BuildTest(ctx, pkg, s.dir)
	if err != nil {
		return err
	}
	defer os.Remove(bin.Path)
	// -run '^$' is the habit of those who run benchmarks; it must not turn the check off.
	run := s.Flags.Run
	if run == "^$" || run == "XXX" || strings.EqualFold(run, "none") {
		run = ""
	}
	cmd := bin.Command(ctx, s.Flags, "-test.run="+run)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	const shown = 30
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if first := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, "--- FAIL") || strings.HasPrefix(l, "panic:") }); first >= 0 {
		lines = lines[first:min(len(lines), first+shown)]
	}
	return fmt.Errorf("%s\n%w", strings.Join(lines[max(0, len(lines)-shown):], "\n"), err)
}
