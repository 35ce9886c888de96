package goruntime

import (
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// lifetimes holds the listed functions that only some releases have: from the first
// release given, up to but without the second.
var lifetimes = map[[2]string]string{
	{"", "go1.23"}:       "runtime.addtimer runtime.adjusttimers runtime.deltimer runtime.modtimer runtime.runtimer runtime/internal/syscall.Syscall6",
	{"", "go1.24"}:       "sync.(*Mutex).lockSlow sync.(*Mutex).unlockSlow",
	{"", "go1.25"}:       "runtime.runfinq",
	{"go1.22", ""}:       "runtime.gdestroy runtime.gcDrainMarkWorker* runtime.forEachPInternal runtime.saveBlockEventStack",
	{"go1.23", ""}:       "runtime.blockTimerChan runtime.unblockTimerChan time.newTimer runtime.(*timer).* runtime.(*timers).* runtime.getOrAddWeakHandle runtime.popDefer",
	{"go1.23", "go1.26"}: "internal/runtime/syscall.Syscall6",
	{"go1.24", ""}: "internal/sync.(*Mutex).Lock internal/sync.(*Mutex).Unlock internal/sync.(*Mutex).lockSlow internal/sync.(*Mutex).unlockSlow " +
		"sync.runtime_SemacquireWaitGroup runtime.unlock2Wake runtime.addCleanup",
	{"go1.25", ""}: "runtime.runFinalizers",
	{"go1.26", ""}: "internal/runtime/syscall/linux.Syscall6",
}

var declaration = regexp.MustCompile(`(?m)^(?:func (?:\((?:\w+ )?(\*?\w+)[^)]*\) )?|TEXT \w*·)(\w+)`)

// declared returns the functions in a package's source, for any platform.
func declared(t *testing.T, root, importPath string) (functions []string) {
	files, _ := filepath.Glob(filepath.Join(root, "src", importPath, "*.[gs]*")) // the pattern is valid
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(source)) {
			if !strings.HasPrefix(line, "func ") && !strings.HasPrefix(line, "TEXT ") {
				continue
			}
			if m := declaration.FindStringSubmatch(line); m != nil && m[1] != "" {
				functions = append(functions, importPath+".("+m[1]+")."+m[2])
			} else if m != nil {
				functions = append(functions, importPath+"."+m[2])
			}
		}
	}
	return functions
}

// A function that was renamed would match nothing, and its time would silently count as work.
func TestListedFunctionsExist(t *testing.T) {
	var listed []string
	for _, table := range []interface {
		Entries() (names, prefixes []string)
	}{
		evidence.ActivityOf, evidence.OperationOf, evidence.ReasonOf, evidence.TraitOf, evidence.RuntimeLockOf,
		evidence.HousekeepingOf, evidence.EffectOf, evidence.TimerCallOf,
	} {
		names, prefixes := table.Entries()
		listed = append(listed, names...)
		for _, prefix := range prefixes {
			listed = append(listed, prefix+"*")
		}
	}
	for _, release := range testprog.Releases() {
		cmd := exec.Command("go", "env", "GOVERSION", "GOROOT")
		cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "GOTOOLCHAIN="+release, "GOWORK=off", "GOROOT=")
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", release, err)
		}
		goVersion, root, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		absent := []string{}
		for lifetime, names := range lifetimes {
			if version.Compare(goVersion, lifetime[0]) < 0 || lifetime[1] != "" && version.Compare(goVersion, lifetime[1]) >= 0 {
				absent = append(absent, strings.Fields(names)...)
			}
		}
		packages := map[string][]string{}
		for _, name := range listed {
			importPath, _ := evidence.SplitSymbol(name)
			if importPath == "" { // C
				continue
			}
			if _, ok := packages[importPath]; !ok {
				packages[importPath] = declared(t, root, importPath)
			}
			prefix, isPrefix := strings.CutSuffix(name, "*")
			exists := slices.ContainsFunc(packages[importPath], func(f string) bool { return f == name || isPrefix && strings.HasPrefix(f, prefix) })
			if !exists && !slices.Contains(absent, name) {
				t.Errorf("%s has no %s", goVersion, name)
			}
		}
	}
}
