package patch

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// A library is a standard library under edit. Edits work on text, because a
// newer Go's source may be more than this program's parser can read. One whose
// anchor is missing is an error; only the first error is kept.
type library struct {
	src   string            // GOROOT/src
	files map[string]string // edited and added files, by their paths below src
	err   error
}

func (l *library) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

func (l *library) read(file string) string {
	if text, ok := l.files[file]; ok {
		return text
	}
	text, err := os.ReadFile(filepath.Join(l.src, file))
	l.fail(err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// add adds a file to a package.
func (l *library) add(pkg, name, text string) {
	l.files[path.Join(pkg, addedPrefix+name)] = text
}

// declare gives a package functions whose bodies are in the runtime.
func (l *library) declare(pkg, name, params string) {
	l.add(pkg, "decl.go", fmt.Sprintf("package %s\n\nimport _ \"unsafe\"\n\n//go:linkname %s\nfunc %[2]s(%s)\n", path.Base(pkg), name, params))
}

// replace replaces every match of pattern in a file.
func (l *library) replace(file, pattern, with string) {
	l.files[file] = l.substitute(l.read(file), file, pattern, with)
}

// replaceIn does so within one function, such as "ready" or "(b *B) runN".
func (l *library) replaceIn(file, function, pattern, with string) {
	text := l.read(file)
	start := strings.Index(text, "\nfunc "+function+"(")
	if start < 0 {
		l.fail(fmt.Errorf("%s has no func %s", file, function))
		return
	}
	body, _, _ := strings.Cut(text[start:], "\n}\n")
	l.files[file] = text[:start] + l.substitute(body, file+", func "+function+",", pattern, with) + text[start+len(body):]
}

// prepend makes code the first statement of a function.
func (l *library) prepend(file, function, code string) {
	l.replaceIn(file, function, `\A\n.*\{`, "$0 "+code+";")
}

func (l *library) substitute(text, where, pattern, with string) string {
	re := regexp.MustCompile(pattern)
	if !re.MatchString(text) {
		l.fail(fmt.Errorf("%s has nothing like %#q", where, pattern))
	}
	return re.ReplaceAllString(text, with)
}
