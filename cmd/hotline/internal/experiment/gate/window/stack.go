package window

import (
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A Stack is a line for each function, outermost first. It has no positions,
// which differ between builds. A function of a dependency ends in "@".
type Stack string

// A Function is one line of a [Stack].
type Function string

// NewStack returns the stack with these frames, which come innermost first.
func NewStack(frames []evidence.Frame) Stack {
	lines := make([]string, 0, len(frames))
	for _, f := range slices.Backward(frames) {
		if f.Function == "runtime.goexit" || f.Function == "runtime.main" {
			continue
		}
		line := strings.ReplaceAll(f.Function, "\n", " ")
		if f.ImportPath() != "main" && (strings.Contains(f.File, "@v") || strings.Contains(f.File, "/vendor/")) {
			line += "@"
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		return "unknown"
	}
	return Stack(strings.Join(lines, "\n"))
}

// Functions returns the stack's functions, outermost first.
func (s Stack) Functions() []Function {
	var functions []Function
	for line := range strings.SplitSeq(string(s), "\n") {
		functions = append(functions, Function(line))
	}
	return functions
}

// Calls reports whether the symbol of some function starts with one of the prefixes.
func (s Stack) Calls(prefixes ...string) bool {
	for line := range strings.SplitSeq(string(s), "\n") {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) {
			return true
		}
	}
	return false
}

// observing reports whether the stack serves profiles or metrics. That work
// does not grow with a service's load, and much of it is the gate's doing.
func (s Stack) observing() bool {
	const client = "github.com/prometheus/client_golang/prometheus"
	return s.Calls("net/http/pprof.", "runtime/pprof.profileWriter", "runtime/pprof.StartCPUProfile", "runtime/pprof.(*Profile).WriteTo",
		client+".(*Registry).Gather", client+"/promhttp.HandlerFor")
}

// String returns the function's name in its package: "pricing.(*Exchange).Convert".
func (f Function) String() string {
	return new(evidence.Symbols).ShortName(strings.TrimSuffix(string(f), "@"))
}

// ImportPath returns the import path of the function's package.
func (f Function) ImportPath() string {
	importPath, _ := evidence.SplitSymbol(string(f))
	return importPath
}

// standardRoots holds the first elements of the standard library's import
// paths. The lack of a dot is not enough, since a main module needs none.
var standardRoots = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed
	encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin
	reflect regexp runtime slices sort strconv strings structs sync syscall testing text time unicode unique unsafe
	vendor weak`)

// Standard reports whether the function is in the standard library.
func (f Function) Standard() bool {
	root, _, _ := strings.Cut(f.ImportPath(), "/")
	return root == "" || slices.Contains(standardRoots, root)
}

// Own reports whether the function is neither standard nor a dependency's.
func (f Function) Own() bool { return !strings.HasSuffix(string(f), "@") && !f.Standard() }

// AsOwn returns the function as a build in its own module names it.
func (f Function) AsOwn() Function { return Function(strings.TrimSuffix(string(f), "@")) }
