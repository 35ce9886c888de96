// Package names names the memory that the model finds contended. A heap
// object's fields come from the type that it was allocated with, and a global's
// from DWARF. An object with no name of its own, such as a channel or a slice's
// array, is named after a pointer to it or the statement that allocated it.
package names

import (
	"maps"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A Namer names the memory and code of one process.
type Namer struct {
	// Binary is the path of the program's executable.
	Binary string
	// SourceFile, if set, returns where to read a file that the binary mentions.
	SourceFile func(name string) string

	tables     *eventlog.Tables
	moduleData uint64 // where the process has runtime.firstmoduledata
	globals    *globals
	files      map[string]*sourceFile
	packages   map[string]string
}

// Start tells n about the process.
func (n *Namer) Start(tables *eventlog.Tables, moduleData uint64) {
	n.tables, n.moduleData = tables, moduleData
}

// Frames returns a stack, innermost first, without the model's own hooks.
func (n *Namer) Frames(stack uint32) []evidence.Frame {
	if n.tables == nil {
		return nil
	}
	var frames []evidence.Frame
	for _, pc := range n.tables.Stacks[stack] {
		inlined := n.tables.Frames[pc]
		for i, f := range inlined {
			if !isHook(f.Function) {
				frames = append(frames, evidence.Frame{
					Function: evidence.StripTypeArguments(f.Function), File: f.File, Line: f.Line, Inlined: i < len(inlined)-1,
				})
			}
		}
	}
	return frames
}

func isHook(function string) bool {
	return strings.HasPrefix(function, "runtime.hl") || strings.HasPrefix(function, "runtime.race") || function == "runtime.goexit" ||
		strings.HasSuffix(function, ".hlAtomic") || strings.HasSuffix(function, ".hlMap") || strings.HasSuffix(function, ".hlMutex")
}

// Packages returns, by import path, the names of the packages met so far that
// cannot be guessed.
func (n *Namer) Packages() map[string]string { return maps.Clone(n.packages) }

func (n *Namer) notePackage(importPath, name string) {
	if importPath == "" || name == evidence.GuessPackageName(importPath) {
		return
	}
	if n.packages == nil {
		n.packages = map[string]string{}
	}
	n.packages[importPath] = name
}

// Err says why globals could not be named. It is nil if no global was looked up.
func (n *Namer) Err() error {
	if n.globals == nil {
		return nil
	}
	return n.globals.err
}
