package target

import (
	"cmp"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Flags holds the go command's flags that a user passed through hotline.
type Flags struct {
	Dir   string   // -C: where the go command runs
	Env   []string // added to the go command's environment
	Build []string // for the go command, each as one word: "-tags=x"
	Test  []string // for the test binary, each as one word: "-test.short=true"
	Args  []string // the test's own, from after -args

	// The test flags that hotline must know, because it runs each benchmark in
	// a process of its own. They are not in Test.
	Bench, Run, Benchtime, Count, CPU string

	command string // see [Builder.Command]
}

// The go command's flags, by what they take and whom they are for.
var (
	buildSwitches = []string{"a", "buildvcs", "linkshared", "modcacherw", "trimpath", "work", "x"}
	buildValues   = []string{
		"asmflags", "buildmode", "compiler", "gccgoflags", "gcflags", "installsuffix", "ldflags",
		"mod", "modfile", "overlay", "p", "pgo", "pkgdir", "tags", "toolexec",
	}
	testSwitches = []string{"artifacts", "benchmem", "failfast", "fullpath", "short", "v"}
	testValues   = append([]string{"outputdir", "parallel", "shuffle", "skip", "timeout"}, profileFlags...)
)

// refusal returns why hotline cannot honour a flag of the go command, if it cannot.
func refusal(name string) string {
	switch {
	case name == "race" || name == "msan" || name == "asan":
		return "its instrumentation changes every memory access, so hotline would measure the detector"
	case strings.HasPrefix(name, "cover"):
		return "coverage counters are shared by all goroutines, so they add contention of their own"
	case strings.HasPrefix(name, "fuzz"):
		return "fuzzing runs in other processes, which hotline does not follow"
	case name == "c" || name == "o" || name == "n" || name == "list":
		return "hotline has to run the code in order to measure it"
	case name == "exec":
		return "hotline has to start the program itself"
	}
	return ""
}

// ParseTest reads the arguments of a command that works like "go test". It sets
// those flags that fs defines, keeps the go command's in f, and returns the
// packages. Flags may come before or after them.
func (f *Flags) ParseTest(fs *flag.FlagSet, args []string) (packages []string, err error) {
	for len(args) > 0 {
		switch arg := args[0]; {
		case arg == "-args" || arg == "--args" || arg == "--":
			f.Args, args = args[1:], nil
		case !isFlag(arg):
			packages, args = append(packages, arg), args[1:]
		default:
			if args, err = f.parseOne(fs, args, true); err != nil {
				return nil, err
			}
		}
	}
	return packages, cmp.Or(f.check(), f.placeProfiles())
}

var iterations = regexp.MustCompile(`^[1-9][0-9]*x$`)

// check catches, before anything is built, the values that a test would refuse.
func (f *Flags) check() error {
	for name, pattern := range map[string]string{"bench": f.Bench, "run": f.Run} {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("-%s: %w", name, err)
		}
	}
	if d, _ := time.ParseDuration(f.Benchtime); f.Benchtime != "" && d <= 0 && !iterations.MatchString(f.Benchtime) {
		return fmt.Errorf("invalid value %q for -benchtime: want a time such as 2s, or a count such as 1000x", f.Benchtime)
	}
	if n, _ := strconv.Atoi(f.Count); f.Count != "" && n < 1 {
		return fmt.Errorf("invalid value %q for -count: want a positive number", f.Count)
	}
	if f.CPU != "" && f.MostCPUs() == 0 {
		return fmt.Errorf("invalid value %q for -cpu: want positive numbers, such as 4 or 1,2,4", f.CPU)
	}
	return nil
}

// MostCPUs returns the greatest number in the -cpu list, or zero if there is no
// such list.
func (f *Flags) MostCPUs() (most int) {
	for word := range strings.SplitSeq(f.CPU, ",") {
		n, _ := strconv.Atoi(strings.TrimSpace(word))
		if n < 1 {
			return 0
		}
		most = max(most, n)
	}
	return most
}

// ParseRun reads the arguments of a command that works like "go run": flags,
// then a program and its own arguments, which it returns.
func (f *Flags) ParseRun(fs *flag.FlagSet, args []string) (program []string, err error) {
	for len(args) > 0 && isFlag(args[0]) {
		if args[0] == "--" {
			return args[1:], nil
		}
		if args, err = f.parseOne(fs, args, false); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// parseOne consumes one flag and its value.
func (f *Flags) parseOne(fs *flag.FlagSet, args []string, test bool) (rest []string, err error) {
	name, value, hasValue := strings.Cut(strings.TrimPrefix(args[0][1:], "-"), "=")
	if name == "h" || name == "help" {
		return nil, flag.ErrHelp
	}
	set, isSwitch, err := f.lookup(fs, name, test)
	if err != nil {
		return nil, err
	}
	rest = args[1:]
	switch {
	case hasValue:
	case isSwitch:
		value = "true"
	case len(rest) == 0:
		return nil, fmt.Errorf("flag needs an argument: -%s", name)
	default:
		value, rest = rest[0], rest[1:]
	}
	if err := set(value); err != nil {
		return nil, fmt.Errorf("invalid value %q for flag -%s: %w", value, name, err)
	}
	return rest, nil
}

// lookup returns how to set a flag, and whether it can stand without a value.
func (f *Flags) lookup(fs *flag.FlagSet, name string, test bool) (set func(string) error, isSwitch bool, err error) {
	if own := fs.Lookup(name); own != nil {
		b, ok := own.Value.(interface{ IsBoolFlag() bool })
		return func(v string) error { return fs.Set(name, v) }, ok && b.IsBoolFlag(), nil
	}
	store := func(to *string) func(string) error {
		return func(v string) error { *to = v; return nil }
	}
	pass := func(to *[]string, prefix string) func(string) error {
		return func(v string) error { *to = append(*to, prefix+name+"="+v); return nil }
	}
	if test {
		name = strings.TrimPrefix(name, "test.")
	}
	known := map[string]*string{
		"bench": &f.Bench, "run": &f.Run, "benchtime": &f.Benchtime, "count": &f.Count, "cpu": &f.CPU,
		"vet": new(string), // building a test runs no vet
	}
	switch {
	case refusal(name) != "":
		return nil, false, fmt.Errorf("-%s cannot be used: %s", name, refusal(name))
	case name == "C":
		return store(&f.Dir), false, nil
	case slices.Contains(buildSwitches, name), slices.Contains(buildValues, name):
		return pass(&f.Build, "-"), slices.Contains(buildSwitches, name), nil
	case !test:
		return nil, false, fmt.Errorf("unknown flag -%s (a program's own flags follow its name)", name)
	case known[name] != nil:
		return store(known[name]), false, nil
	case slices.Contains(testSwitches, name), slices.Contains(testValues, name):
		return pass(&f.Test, "-test."), slices.Contains(testSwitches, name), nil
	}
	return nil, false, fmt.Errorf("unknown flag -%s (a test's own flags follow -args)", name)
}
