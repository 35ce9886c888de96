package load

import (
	"fmt"
	"strings"
)

// A Line is a URL or header as the user gave it. Messages name it by Where,
// because Text may hold a credential.
type Line struct{ Where, Text string }

// Lines splits a file's text, leaving out blank lines and those that start with #.
func Lines(name, text string) []Line {
	var lines []Line
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, Line{fmt.Sprintf("%s:%d", name, i+1), line})
		}
	}
	return lines
}
