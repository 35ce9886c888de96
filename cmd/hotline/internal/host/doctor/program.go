package doctor

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// A program is what is known of how a Go program chooses its GOMAXPROCS.
type program struct {
	source string // where that was read, such as a go.mod
	err    error  // why it could not be

	release  string // the Go release that built it, if it is built
	language string // its go line, if that is known, as "go1.24"
	godebug  string // the settings built in, as in GODEBUG
	env      []string
}

// awareSince is the first release whose runtime looks at CPU quotas.
const awareSince = "go1.25"

func (p *program) getenv(key string) string {
	for _, entry := range p.env {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

// setting returns the last value of a key in a GODEBUG list, or "".
func setting(godebug, key string) string {
	for _, entry := range slices.Backward(strings.Split(godebug, ",")) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

func runningProgram(pid int) program {
	p := program{source: "its binary"}
	p.env, _ = proc.Environ(pid)
	info, err := buildinfo.ReadFile(proc.Path(pid, "exe"))
	switch {
	case errors.Is(err, fs.ErrPermission):
		p.err = fmt.Errorf("process %d is another user's: run doctor as that user or as root", pid)
		return p
	case err != nil:
		p.err = fmt.Errorf("process %d is not a Go program", pid)
		return p
	}
	p.release, _, _ = strings.Cut(info.GoVersion, " ")
	for _, s := range info.Settings {
		if s.Key == "DefaultGODEBUG" {
			p.godebug = s.Value
		}
	}
	return p
}

// moduleProgram describes a program built in dir. A workspace's go line and
// godebug settings take the place of its modules'.
func moduleProgram(dir string) program {
	p := program{env: os.Environ()}
	switch p.source = os.Getenv("GOWORK"); p.source {
	case "", "auto":
		p.source = findUp(dir, "go.work")
	case "off":
		p.source = ""
	}
	parse := p.parseWorkspace
	if p.source == "" {
		p.source, parse = findUp(dir, "go.mod"), p.parseModule
	}
	if p.source == "" {
		p.err = errors.New("there is no go.mod here: run doctor in a module, or give it a PID")
		return p
	}
	data, err := os.ReadFile(p.source)
	if err == nil {
		err = parse(bytes.TrimPrefix(data, []byte("\ufeff")))
	}
	p.err = err
	return p
}

func (p *program) parseModule(data []byte) error {
	// Dependencies' versions are not doctor's business, whatever they look like.
	f, err := modfile.Parse(p.source, data, func(_, version string) (string, error) { return version, nil })
	if err == nil {
		p.setDefaults(f.Go, "go1.16", f.Godebug)
	}
	return err
}

func (p *program) parseWorkspace(data []byte) error {
	f, err := modfile.ParseWork(p.source, data, nil)
	if err == nil {
		p.setDefaults(f.Go, "go1.18", f.Godebug)
	}
	return err
}

// setDefaults works out the built-in settings as the go command does.
func (p *program) setDefaults(line *modfile.Go, implied string, settings []*modfile.Godebug) {
	p.language = implied
	if line != nil {
		p.language = "go" + line.Version
	}
	for _, s := range settings {
		p.godebug += "," + s.Key + "=" + s.Value
	}
	if version.Compare(version.Lang(cmp.Or(setting(p.godebug, "default"), p.language)), awareSince) < 0 {
		p.godebug = "containermaxprocs=0,updatemaxprocs=0" + p.godebug
	}
}

func findUp(dir, name string) string {
	for {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return file
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}
