package patch

import (
	"os"
	"slices"
	"strings"
)

// A responseFiles undoes and redoes the go command's "@file" arguments, which
// hold a long command's arguments one to a line. How a line is escaped depends
// on the Go release, so lines go back as they came, and new arguments go
// between the files.
type responseFiles struct {
	lines map[string][]string // in order, by the argument that expand made of each
	made  []string
}

// expand replaces each "@file" with its lines. Their escapes stay: no flag,
// import path or name of a patched file has any.
func (r *responseFiles) expand(args []string) ([]string, error) {
	r.lines = map[string][]string{}
	var all []string
	for _, arg := range args {
		name, ok := strings.CutPrefix(arg, "@")
		if !ok {
			all = append(all, arg)
			continue
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			line = strings.TrimRight(line, "\r\n")
			arg := strings.TrimSuffix(line, `"`) // so that a quoted path ends in its file's name
			r.lines[arg], all = append(r.lines[arg], line), append(all, arg)
		}
	}
	return all, nil
}

// pack moves each stretch of arguments that came from a file to a new one.
func (r *responseFiles) pack(args []string) (packed []string, err error) {
	for len(args) > 0 {
		n := slices.IndexFunc(args, func(arg string) bool { _, ok := r.lines[arg]; return !ok })
		if n == 0 {
			packed, args = append(packed, args[0]), args[1:]
			continue
		} else if n < 0 {
			n = len(args)
		}
		var text strings.Builder
		for _, arg := range args[:n] {
			lines := r.lines[arg]
			if text.WriteString(lines[0] + "\n"); len(lines) > 1 {
				r.lines[arg] = lines[1:]
			}
		}
		f, err := os.CreateTemp("", "hotline-args")
		if err != nil {
			return nil, err
		}
		f.Close()
		r.made = append(r.made, f.Name())
		if err := os.WriteFile(f.Name(), []byte(text.String()), 0o600); err != nil {
			return nil, err
		}
		packed, args = append(packed, "@"+f.Name()), args[n:]
	}
	return packed, nil
}

func (r *responseFiles) remove() {
	for _, name := range r.made {
		os.Remove(name)
	}
}
