package debuginfo

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

// OpenTwin describes a program from the DWARF in another file. That is the
// executable that the program was stripped from, the debug information that was
// split from it, or a second build that differs only in its linker flags.
func OpenTwin(program *code.Program, path string) (*Info, error) {
	in, err := readTwin(program, path)
	if err != nil {
		return nil, fmt.Errorf("%s cannot give the program's debug information: %w", path, err)
	}
	in.descriptors = newDescriptors(program.File, program.File.Types)
	return in, nil
}

func readTwin(program *code.Program, path string) (*Info, error) {
	file, err := elf.Open(path)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return nil, pathErr.Err
	} else if err != nil {
		return nil, errors.New("it is not a Linux executable")
	}
	defer file.Close()
	in, err := readELF(file)
	if errors.Is(err, ErrStripped) {
		return nil, errors.New("it is stripped too; build it without -s and -w in -ldflags")
	} else if err != nil {
		return nil, err
	}
	if id := buildID(file); id != nil && bytes.Equal(id, buildID(program.File.ELF)) {
		return in, nil
	}

	const cure = "build it from the same source, with the same Go and the same flags but for -s and -w"
	twin, err := gobin.Open(path)
	if err != nil {
		return nil, fmt.Errorf("it is from another build; %s", cure)
	}
	defer twin.Close()
	if difference := compareCode(program, twin); difference != "" {
		return nil, fmt.Errorf("%s; %s", difference, cure)
	}
	for i, g := range in.globals {
		in.globals[i].Addr, _ = moved(g.Addr, twin, program.File)
	}
	in.sortGlobals()
	return in, nil
}

// buildID returns the note in which the go command has put a hash of the
// executable, or nil if the linker was told to write something else there.
func buildID(f *elf.File) []byte {
	if s := f.Section(".note.go.buildid"); s != nil {
		if note, err := s.Data(); err == nil && bytes.Count(note, []byte("/")) == 3 {
			return note
		}
	}
	return nil
}

// moved returns where one build has the variable that another has at addr. A
// program records its linker flags, and what follows that record moves with its
// length. The result is zero and false if addr is not among the variables.
func moved(addr uint64, from, to *gobin.File) (uint64, bool) {
	for i, r := range from.Data {
		if r.Has(addr) {
			return addr - r.Start + to.Data[i].Start, true
		}
	}
	return 0, false
}

// compareCode says how a twin's code differs from the program's, other than in the
// addresses of data that has moved. It returns "" if it does not.
func compareCode(program *code.Program, twin *gobin.File) string {
	file := program.File
	switch {
	case twin.GoVersion != file.GoVersion:
		return fmt.Sprintf("it was built by %s, and the program by %s", twin.GoVersion, file.GoVersion)
	case twin.ELF.Machine != file.ELF.Machine:
		return "it was built for another architecture"
	}
	for theirs := range twin.Funcs() {
		ours := file.Func(theirs.Entry)
		if ours == nil || ours.Symbol != theirs.Symbol || ours.Entry != theirs.Entry || ours.End != theirs.End ||
			!sameCode(program, twin, ours.Entry, ours.Code(), theirs.Code()) {
			return "its code is not the program's, first in " + theirs.Name
		}
	}
	sameSize := func(a, b gobin.Range) bool { return a.Size() == b.Size() }
	if twin.Text != file.Text || !slices.EqualFunc(twin.Data[:], file.Data[:], sameSize) {
		return "its functions or variables are not the program's"
	}
	return ""
}

func sameCode(program *code.Program, twin *gobin.File, entry uint64, ours, theirs []byte) bool {
	if bytes.Equal(ours, theirs) {
		return true
	}
	a, b := program.Arch.Decode(ours, entry), program.Arch.Decode(theirs, entry)
	if len(ours) != len(theirs) || len(a) != len(b) {
		return false
	}
	// An instruction may differ if it spells an address that has moved, or if it is
	// the first half of a pair that does.
	excused := map[uint64]bool{}
	for i := range a {
		if a[i].PC != b[i].PC {
			return false
		}
		to, ok := a[i].Absolute()
		from, also := b[i].Absolute()
		if want, isVariable := moved(from, twin, program.File); ok && also && to != from && (!isVariable || want == to) {
			excused[a[i].PC] = true
			if program.Arch.SplitsAddresses && i > 0 {
				excused[a[i-1].PC] = true
			}
		}
	}
	for i := range a {
		start, end := a[i].PC-entry, uint64(len(ours))
		if i+1 < len(a) {
			end = a[i+1].PC - entry
		}
		if !excused[a[i].PC] && !bytes.Equal(ours[start:end], theirs[start:end]) {
			return false
		}
	}
	return true
}
