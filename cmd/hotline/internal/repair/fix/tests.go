package fix

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// test runs the tests of the benchmark's package, and of each of the user's
// packages that c changes or that depends on one that it changes.
func (s *session) test(ctx context.Context, fix *Fix, trial Trial, c *candidate, b target.Builder) error {
	own := trial.Package.ImportPath
	others := slices.DeleteFunc(s.tree.Affected(c.tree.ChangedSince(s.tree)), func(path string) bool { return path == own })
	paths := append([]string{own}, others...)
	err := s.testEach(ctx, fix, trial, b, paths, s.Flags.Run)
	// People often pass a -run that selects nothing along with -bench. That must not turn the tests off.
	if err == nil && fix.Tested == nil && s.Flags.Run != "" {
		return s.testEach(ctx, fix, trial, b, paths, "")
	}
	return err
}

// testRaces runs the same tests under the race detector.
func (s *session) testRaces(ctx context.Context, fix *Fix, trial Trial, c *candidate, b target.Builder) error {
	b.Flags = append(slices.Clip(b.Flags), "-race")
	trial.Before.Flags = append(slices.Clip(trial.Before.Flags), "-race")
	if err := s.test(ctx, fix, trial, c, b); err != nil {
		return fmt.Errorf("under -race, %w", err)
	}
	return nil
}

func (s *session) testEach(ctx context.Context, fix *Fix, trial Trial, b target.Builder, paths []string, run string) error {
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
		ran, err := s.runTests(ctx, b, pkg, run)
		if err != nil {
			if _, before := s.runTests(ctx, trial.Before, pkg, run); before != nil {
				return fmt.Errorf("the tests of %s fail with the change and without it; mend them, or leave them out with -skip:\n%w", path, err)
			}
			return fmt.Errorf("the tests of %s fail with the change:\n%w", path, err)
		}
		if ran {
			fix.Tested = append(fix.Tested, path)
		}
	}
	return nil
}

// runTests runs the tests of pkg that run selects, and reports whether there were any.
func (s *session) runTests(ctx context.Context, b target.Builder, pkg *target.Package, run string) (ran bool, err error) {
	bin, err := b.BuildTest(ctx, pkg, s.dir)
	if err != nil {
		return false, err
	}
	defer os.Remove(bin.Path)
	cmd := bin.Command(ctx, s.Flags, "-test.run="+run)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if err == nil {
		return !strings.Contains(string(out), "testing: warning: no tests to run"), nil
	}
	const shown = 30
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if first := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, "--- FAIL") || strings.HasPrefix(l, "panic:") }); first >= 0 {
		lines = lines[first:min(len(lines), first+shown)]
	}
	return true, fmt.Errorf("%s\n%w", strings.Join(lines[max(0, len(lines)-shown):], "\n"), err)
}
