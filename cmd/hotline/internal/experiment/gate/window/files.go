package window

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/profiles"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// MaxWindows is the most windows that a side may have.
const MaxWindows = 1000

// ReadFiles reads a side from the files that the patterns name. Each is a
// file, a directory or a glob.
func ReadFiles(ctx context.Context, patterns []string) (*Side, error) {
	names, err := expand(patterns)
	if err != nil {
		return nil, err
	}
	side := &Side{Name: patterns[0]}
	if len(patterns) > 1 {
		side.Name += fmt.Sprintf(" and %d more", len(patterns)-1)
	}
	kept := new(stacks)
	for i, name := range names {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		part, err := readFile(name, kept)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case i > 0 && (part.Service != side.Service || part.Subject != side.Subject):
			return nil, fmt.Errorf("%s and %s are not recordings of the same thing: narrow the pattern", names[0], name)
		}
		if side.Service && len(side.Windows) > MaxWindows {
			break
		}
		side.Recorded = part.Recorded && (i == 0 || side.Recorded)
		side.Service, side.Subject, side.Windows = part.Service, part.Subject, append(side.Windows, part.Windows...)
	}
	slices.SortStableFunc(side.Windows, func(a, b *Window) int { return a.Start.Compare(b.Start) })
	if !side.Service {
		side.Windows = zip(side.Windows)
	}
	if len(side.Windows) > MaxWindows {
		return nil, fmt.Errorf("%s holds more than the limit of %d windows", side.Name, MaxWindows)
	}
	return side, nil
}

func expand(patterns []string) ([]string, error) {
	var names []string
	for _, pattern := range patterns {
		var matches []string
		info, err := os.Stat(pattern)
		switch {
		case err != nil:
			if matches, err = filepath.Glob(pattern); err != nil {
				return nil, fmt.Errorf("%s: %w", pattern, err)
			}
		case info.IsDir():
			entries, err := os.ReadDir(pattern)
			if err != nil {
				return nil, err
			}
			for _, e := range entries {
				if !e.IsDir() && !strings.HasPrefix(e.Name(), ".") {
					matches = append(matches, filepath.Join(pattern, e.Name()))
				}
			}
		default:
			matches = []string{pattern}
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("no file matches %s: give pprof files, recordings, or a URL such as http://localhost:6060", pattern)
		}
		names = append(names, matches...)
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 4*MaxWindows {
		return nil, fmt.Errorf("%d files are more than the limit of %d: narrow the pattern", len(names), 4*MaxWindows)
	}
	return names, nil
}

func readFile(name string, kept *stacks) (*Side, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	side, err := read(f, kept)
	if err != nil {
		return nil, err
	}
	for _, w := range side.Windows {
		for _, p := range w.Profiles {
			p.File = name
		}
	}
	return side, nil
}

func read(r io.Reader, kept *stacks) (*Side, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(32)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(head) == 0:
		return nil, errors.New("the file is empty: record it again, and let the program finish writing it")
	case strings.HasPrefix(string(head), magic):
		return decode(in, kept)
	case evidence.IsRecording(head):
		return readRecording(in, kept)
	}
	w, err := readProfile(in, kept)
	if errors.Is(err, profiles.ErrNotProfile) {
		return nil, errors.New("not a pprof profile or a hotline recording: narrow the pattern to those")
	}
	return &Side{Windows: []*Window{w}}, err
}

// zip puts the nth profile of each kind in the nth window.
func zip(parts []*Window) []*Window {
	var windows []*Window
	seen := map[Kind]int{}
	for _, part := range parts {
		for kind, p := range part.Profiles {
			if seen[kind] == len(windows) {
				windows = append(windows, &Window{Start: part.Start, Profiles: map[Kind]*Profile{}})
			}
			windows[seen[kind]].Profiles[kind] = p
			seen[kind]++
		}
	}
	return windows
}
