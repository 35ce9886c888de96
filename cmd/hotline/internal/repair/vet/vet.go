// Package vet runs hotline's analyzer. It has the go command drive hotline as a
// vet tool, which brings the build cache, bounded memory and every build flag.
package vet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/hotline-go/hotline/cmd/hotline/analyzer"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/rewrite"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// IsToolCall reports whether args are those that "go vet -vettool" passes.
func IsToolCall(args []string) bool {
	last := args[len(args)-1]
	if len(args) == 1 {
		return last == "-V=full" || last == "-flags" || strings.HasSuffix(last, ".cfg")
	}
	return strings.HasPrefix(args[0], "-") && strings.HasSuffix(last, ".cfg")
}

// ToolMain acts as a vet tool. It returns, with an exit status, only if it cannot.
func ToolMain(args []string, stderr io.Writer) int {
	var unit struct{ GoVersion string }
	if data, err := os.ReadFile(args[len(args)-1]); err == nil && json.Unmarshal(data, &unit) == nil {
		if err := source.CheckVersion(unit.GoVersion); err != nil {
			fmt.Fprintln(stderr, err)
			return 1
		}
	}
	unitchecker.Main(analyzer.Analyzer)
	return 1
}

// A Diagnostic is one report of the analyzer.
type Diagnostic struct {
	Check   string `json:"check"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"` // in bytes
	Message string `json:"message"`
	Fixes   []Fix  `json:"fixes,omitempty"`
	NoFix   string `json:"no_fix,omitempty"` // why a fix was withheld
}

// A Fix is a suggested change.
type Fix struct {
	Message string `json:"message"`
	Edits   []Edit `json:"edits"`
}

// An Edit replaces the bytes [Start, End) of a file.
type Edit struct {
	File  string `json:"filename"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	New   string `json:"new"`
}

// Run analyzes the packages that match patterns, with their tests. The tool is
// the path of a hotline executable.
func Run(ctx context.Context, tool string, b target.Builder, patterns []string) ([]Diagnostic, error) {
	if err := source.CheckToolchain(ctx, b.Dir, b.Env); err != nil {
		return nil, err
	}
	out, err := b.Go(ctx, slices.Concat([]string{"vet", "-vettool=" + tool, "-json"}, b.Flags, patterns)...)
	if err != nil {
		return nil, err
	}
	return decode(out)
}

var position = regexp.MustCompile(`^(.*?):(\d+)(?::(\d+))?$`)

// decode reads the output of "go vet -json": a document for each package.
func decode(out []byte) ([]Diagnostic, error) {
	all := []Diagnostic{}
	for dec := json.NewDecoder(bytes.NewReader(out)); ; {
		var doc map[string]map[string]json.RawMessage // by package and analyzer
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("read the output of go vet: %w", err)
		}
		for pkg, results := range doc {
			var found []struct {
				Category, Posn, Message string
				Fixes                   []Fix `json:"suggested_fixes"`
				Related                 []struct{ Message string }
			}
			if raw := results[analyzer.Analyzer.Name]; json.Unmarshal(raw, &found) != nil {
				return nil, fmt.Errorf("analyze %s: %s", pkg, raw)
			}
			for _, f := range found {
				d := Diagnostic{Check: f.Category, File: f.Posn, Message: f.Message, Fixes: f.Fixes}
				for _, note := range f.Related {
					d.NoFix = strings.TrimPrefix(note.Message, rewrite.NoFix)
				}
				if m := position.FindStringSubmatch(f.Posn); m != nil {
					d.File = m[1]
					d.Line, _ = strconv.Atoi(m[2])
					d.Column, _ = strconv.Atoi(m[3])
				}
				all = append(all, d)
			}
		}
	}
	order := func(a, b Diagnostic) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Message, b.Message))
	}
	slices.SortFunc(all, order)
	return slices.CompactFunc(all, func(a, b Diagnostic) bool { return order(a, b) == 0 }), nil
}
