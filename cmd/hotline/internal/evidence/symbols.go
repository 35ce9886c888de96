package evidence

import (
	"encoding/binary"
	"iter"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// A StackID is an index into [Symbols.Stacks].
type StackID int

// A Frame is one call in a stack. An inlined call has a frame of its own.
type Frame struct {
	// Function is the full symbol without type arguments, such as
	// "example.com/shop/pricing.(*Exchange).Convert".
	Function string `json:"function"`
	File     string `json:"file,omitempty"` // as the binary has it
	Line     int    `json:"line,omitempty"`
	Inlined  bool   `json:"inlined,omitempty"` // into the next frame
}

// The names of frames that are not Go code. A C function's name follows ForeignPrefix.
const (
	KernelFunction  = "[kernel]"
	ForeignFunction = "[C or system code]"
	ForeignPrefix   = "[C] "
)

// IsForeign reports whether the frame is C or other code without a Go symbol.
func (f Frame) IsForeign() bool { return strings.HasPrefix(f.Function, "[C") }

// ImportPath returns the import path of the frame's package.
func (f Frame) ImportPath() string {
	importPath, _ := SplitSymbol(f.Function)
	return importPath
}

// Position returns the file's directory, name and line: "pricing/pricing.go:57".
func (f Frame) Position() string {
	if f.File == "" {
		return ""
	}
	return path.Join(path.Base(path.Dir(f.File)), path.Base(f.File)) + ":" + strconv.Itoa(f.Line)
}

// Symbols holds a run's stacks, each once.
type Symbols struct {
	Frames []Frame `json:"frames,omitempty"`
	Stacks [][]int `json:"stacks,omitempty"` // indexes into Frames, innermost first
	// Packages gives the names of packages by import path, where they are
	// known and cannot be guessed.
	Packages map[string]string `json:"packages,omitempty"`

	frameIDs map[Frame]int
	stackIDs map[string]StackID
}

// Intern returns the ID of the stack with these frames, innermost first.
func (s *Symbols) Intern(frames []Frame) StackID {
	if s.frameIDs == nil {
		s.frameIDs, s.stackIDs = map[Frame]int{}, map[string]StackID{}
		for i, f := range s.Frames {
			s.frameIDs[f] = i
		}
		for i, stack := range s.Stacks {
			s.stackIDs[stackKey(stack)] = StackID(i)
		}
	}
	stack := make([]int, len(frames))
	for i, f := range frames {
		id, ok := s.frameIDs[f]
		if !ok {
			id = len(s.Frames)
			s.Frames, s.frameIDs[f] = append(s.Frames, f), id
		}
		stack[i] = id
	}
	key := stackKey(stack)
	id, ok := s.stackIDs[key]
	if !ok {
		id = StackID(len(s.Stacks))
		s.Stacks, s.stackIDs[key] = append(s.Stacks, stack), id
	}
	return id
}

func stackKey(stack []int) string {
	var key []byte
	for _, id := range stack {
		key = binary.AppendUvarint(key, uint64(id))
	}
	return string(key)
}

// Stack yields a stack's frames, innermost first.
func (s *Symbols) Stack(id StackID) iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		for _, i := range s.Stacks[id] {
			if !yield(s.Frames[i]) {
				return
			}
		}
	}
}

// Find returns the innermost frame of a stack that match accepts.
func (s *Symbols) Find(id StackID, match func(Frame) bool) (Frame, bool) {
	for f := range s.Stack(id) {
		if match(f) {
			return f, true
		}
	}
	return Frame{}, false
}

// PackageName returns the name by which source code refers to a package.
func (s *Symbols) PackageName(importPath string) string {
	if name, ok := s.Packages[importPath]; ok {
		return name
	}
	return GuessPackageName(importPath)
}

// SetPackageName records a package's name, unless it can be guessed.
func (s *Symbols) SetPackageName(importPath, name string) {
	if name == "" || name == GuessPackageName(importPath) {
		return
	}
	if s.Packages == nil {
		s.Packages = map[string]string{}
	}
	s.Packages[importPath] = name
}

// ShortName replaces a symbol's import path by its package's name:
// "pricing.(*Exchange).Convert".
func (s *Symbols) ShortName(symbol string) string {
	importPath, rest := SplitSymbol(symbol)
	if importPath == "" {
		return rest
	}
	return s.PackageName(importPath) + "." + compilerSuffix.ReplaceAllString(rest, "")
}

// compilerSuffix marks the functions that the compiler splits off a user's own.
var compilerSuffix = regexp.MustCompile(`(\.gowrap\d+|\.deferwrap\d+|-range\d+)+$`)

var majorVersion = regexp.MustCompile(`[/.]v[0-9]+$`)

// GuessPackageName returns the name that convention gives a package.
func GuessPackageName(importPath string) string {
	name := path.Base(majorVersion.ReplaceAllString(importPath, ""))
	name = strings.TrimSuffix(strings.TrimSuffix(name, "-go"), ".go")
	return name[strings.LastIndexAny(name, "-.")+1:]
}

// SplitSymbol splits a symbol or a type's name into its package's import path
// and the rest, and drops type arguments.
func SplitSymbol(symbol string) (importPath, rest string) {
	if strings.HasPrefix(symbol, "[") { // not Go code
		return "", strings.TrimPrefix(symbol, ForeignPrefix)
	}
	symbol = StripTypeArguments(symbol)
	slash := strings.LastIndexByte(symbol, '/') + 1
	dot := strings.IndexByte(symbol[slash:], '.')
	if dot < 0 {
		return "", symbol
	}
	// The linker escapes the dots in a path's last element.
	return strings.ReplaceAll(symbol[:slash+dot], "%2e", "."), symbol[slash+dot+1:]
}

// JoinSymbol is the reverse of [SplitSymbol].
func JoinSymbol(importPath, rest string) string {
	slash := strings.LastIndexByte(importPath, '/') + 1
	return importPath[:slash] + strings.ReplaceAll(importPath[slash:], ".", "%2e") + "." + rest
}

// StripTypeArguments removes everything in square brackets from a symbol.
func StripTypeArguments(symbol string) string {
	if !strings.Contains(symbol, "[") {
		return symbol
	}
	var b strings.Builder
	depth := 0
	for _, r := range symbol {
		switch {
		case r == '[':
			depth++
		case r == ']' && depth > 0:
			depth--
		case depth == 0:
			b.WriteRune(r)
		}
	}
	return b.String()
}
