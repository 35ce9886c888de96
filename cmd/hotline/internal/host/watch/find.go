package watch

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// Targets say which processes to watch: some PIDs, or else the Go programs in a
// cgroup and below it, or else all of those.
type Targets struct {
	PIDs   []int
	Cgroup string // a directory, or a path below /sys/fs/cgroup
	// Proc stands for /proc in the search for processes, if it is set.
	Proc string
}

// An identity is one program in one process. An exec or a reused PID gives another.
type identity struct {
	pid     int
	started uint64
	file    fileID
}

// A candidate is a process that runs a Go program.
type candidate struct {
	identity
	name, executable string
	proc             string
}

func (c candidate) String() string { return fmt.Sprintf("%s (process %d)", c.name, c.pid) }

func (c candidate) isCurrent() bool {
	file, err := identify(c.executable)
	return err == nil && file == c.file && startOf(c.proc, c.pid) == c.started
}

// A finder lists the targets as they come and go.
type finder struct {
	Targets
	given map[int]uint64 // the PIDs, and when their processes began
	// The last search's Go processes and executables, and how many processes it could not see into.
	last   map[int]candidate
	isGo   map[fileID]bool
	hidden int
}

func newFinder(t Targets) (*finder, error) {
	f := &finder{Targets: t, given: map[int]uint64{}}
	f.Proc = cmp.Or(t.Proc, "/proc")
	for _, pid := range t.PIDs {
		path, name, err := proc.Executable(pid)
		if err != nil {
			return nil, err
		}
		if _, err := buildinfo.ReadFile(path); err != nil {
			return nil, fmt.Errorf("process %d (%s) is not a Go program", pid, name)
		}
		f.given[pid] = startOf(f.Proc, pid)
	}
	if t.Cgroup == "" {
		return f, nil
	}
	for _, dir := range []string{t.Cgroup, filepath.Join("/sys/fs/cgroup", t.Cgroup)} {
		if _, err := os.Stat(filepath.Join(dir, "cgroup.procs")); err == nil {
			f.Cgroup, err = filepath.EvalSymlinks(dir)
			return f, err
		}
	}
	return nil, fmt.Errorf("there is no cgroup %q: give a directory that has a cgroup.procs, or its path below /sys/fs/cgroup", t.Cgroup)
}

// find returns the targets. One that was not given by its PID must have been there
// the time before too, so that brief commands cost nothing.
func (f *finder) find() (found []candidate) {
	last, wasGo := f.last, f.isGo
	f.last, f.isGo, f.hidden = map[int]candidate{}, map[fileID]bool{}, 0
	for _, pid := range f.list() {
		c := candidate{identity: identity{pid: pid}, proc: f.Proc, executable: filepath.Join(f.Proc, strconv.Itoa(pid), "exe")}
		var err error
		if c.file, err = identify(c.executable); errors.Is(err, fs.ErrPermission) {
			f.hidden++
		}
		if err != nil || pid == os.Getpid() && len(f.PIDs) == 0 {
			continue
		}
		if _, known := f.isGo[c.file]; !known {
			if f.isGo[c.file], known = wasGo[c.file]; !known {
				f.examine(c)
			}
		}
		if !f.isGo[c.file] {
			continue
		}
		link, _ := os.Readlink(c.executable) // if it has just ended, it is not watched
		c.name, c.started = filepath.Base(strings.TrimSuffix(link, " (deleted)")), startOf(f.Proc, pid)
		f.last[pid] = c
		if started, given := f.given[pid]; given && started == c.started || !given && last[pid].identity == c.identity {
			found = append(found, c)
		}
	}
	return found
}

// examine finds out whether a process's executable is a Go program. If the process
// has moved on meanwhile, that stays unknown.
func (f *finder) examine(c candidate) {
	_, err := buildinfo.ReadFile(c.executable)
	if now, _ := identify(c.executable); now == c.file {
		f.isGo[c.file] = err == nil
	} else {
		delete(f.isGo, c.file)
	}
}

func (f *finder) list() []int {
	var words []string
	switch {
	case len(f.PIDs) > 0:
		return slices.Compact(slices.Sorted(slices.Values(f.PIDs)))
	case f.Cgroup != "":
		// A cgroup may be gone for a while, as when its service restarts.
		_ = filepath.WalkDir(f.Cgroup, func(dir string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
				words = append(words, strings.Fields(string(members))...)
			}
			return nil
		})
	default:
		entries, _ := os.ReadDir(f.Proc)
		for _, e := range entries {
			words = append(words, e.Name())
		}
	}
	var pids []int
	for _, word := range words {
		if pid, err := strconv.Atoi(word); err == nil && pid > 0 {
			pids = append(pids, pid)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(pids)))
}

// startOf returns when a process began, or zero.
func startOf(root string, pid int) uint64 {
	all, err := procfs.NewFS(root)
	if err != nil {
		return 0
	}
	p, err := all.Proc(pid)
	if err != nil {
		return 0
	}
	stat, _ := p.Stat()
	return stat.Starttime
}
