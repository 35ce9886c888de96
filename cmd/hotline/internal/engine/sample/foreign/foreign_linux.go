package foreign

import (
	"cmp"
	"debug/elf"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Symbols names addresses in one process. It is not safe for concurrent use.
type Symbols struct {
	pid      int
	mappings []*procfs.ProcMap // the executable ones
	listed   time.Time
	files    map[string][]function // by path
}

// A function is a range of a file's bytes.
type function struct {
	start, end uint64
	name       string
}

// New returns the symbols of a process. It reads each file when it is first needed.
func New(pid int) *Symbols { return &Symbols{pid: pid, files: map[string][]function{}} }

// Name returns the name of the function at addr or, with exact false, that of its
// file. It returns "" if addr is not in code.
func (s *Symbols) Name(addr uint64) (name string, exact bool) {
	m := s.mapping(addr)
	if m == nil {
		return "", false
	}
	functions, ok := s.files[m.Pathname]
	if !ok {
		functions = readFunctions(fmt.Sprintf("/proc/%d/root%s", s.pid, m.Pathname))
		s.files[m.Pathname] = functions
	}
	if name := nameAt(functions, addr-uint64(m.StartAddr)+uint64(m.Offset)); name != "" {
		return name, true
	}
	return path.Base(m.Pathname), false
}

func (s *Symbols) mapping(addr uint64) *procfs.ProcMap {
	if time.Since(s.listed) > time.Second { // a library may have been loaded
		s.listed = time.Now()
		if process, err := procfs.NewProc(s.pid); err == nil {
			all, _ := process.ProcMaps() // none, once it has ended
			s.mappings = slices.DeleteFunc(all, func(m *procfs.ProcMap) bool { return !m.Perms.Execute })
		}
	}
	for _, m := range s.mappings {
		if uint64(m.StartAddr) <= addr && addr < uint64(m.EndAddr) {
			return m
		}
	}
	return nil
}

// nameAt returns the function at an offset in its file. A C library exports the
// entries to its locks and hides their insides, which lie right beside them.
func nameAt(functions []function, offset uint64) string {
	const beside = 1 << 10
	i, _ := slices.BinarySearchFunc(functions, offset+1, func(f function, offset uint64) int { return cmp.Compare(f.start, offset) })
	if i > 0 && offset < functions[i-1].end {
		return functions[i-1].name
	}
	for _, f := range functions[max(0, i-1):min(i+1, len(functions))] {
		if _, locks := evidence.OperationOf.Lookup(evidence.ForeignPrefix + f.name); locks && f.start < offset+beside && offset < f.end+beside {
			return f.name
		}
	}
	return ""
}

// readFunctions returns a file's functions in order, or none if it cannot be read.
func readFunctions(name string) []function {
	file, err := elf.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		symbols, _ = file.DynamicSymbols()
	}
	var functions []function
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 || int(s.Section) >= len(file.Sections) {
			continue
		}
		section := file.Sections[s.Section]
		start := s.Value - section.Addr + section.Offset
		name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimLeft(s.Name, "_"), "GI_"), "@")
		functions = append(functions, function{start, start + s.Size, strings.TrimLeft(name, "_")})
	}
	slices.SortStableFunc(functions, func(a, b function) int { return cmp.Compare(a.start, b.start) })
	return functions
}
