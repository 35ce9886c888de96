package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// notices gathers the licences that must travel with a binary. Each line of
// linked has a module's path and its directory.
func notices(linked string) ([]byte, error) {
	var text []byte
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(linked))) {
		module, dir, ok := strings.Cut(strings.TrimSpace(line), " ")
		if !ok {
			continue
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		before := len(text)
		for _, e := range entries {
			if !e.IsDir() && licenceFile.MatchString(e.Name()) {
				data, err := os.ReadFile(filepath.Join(dir, e.Name()))
				if err != nil {
					return nil, err
				}
				text = fmt.Appendf(text, "==== %s: %s\n\n%s\n", module, e.Name(), data)
			}
		}
		if len(text) == before {
			return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be distributed", module, dir)
		}
	}
	return text, nil
}
