package watch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxRecordings is the most that "hotline report" takes at once.
const maxRecordings = evidence.MaxRuns

// A ring is a directory of recordings, in which the new push out the old. It leaves
// alone any file that it did not name.
type ring struct {
	dir  string
	keep int64 // bytes
}

var (
	// A name begins with the time, so that names sort by age and a pattern picks a night.
	recordingName = regexp.MustCompile(`^\d{8}T\d{6}Z-[\w.-]*-\d+(_\d+)?\.hotline$`)
	unfinished    = regexp.MustCompile(`^\.hotline-[A-Z2-7]{8}$`) // as atomicfile names them
	unsafeInName  = regexp.MustCompile(`[^\w.-]`)
)

func openRing(dir string, keep int64) (*ring, error) {
	// Recordings hold lines of source, and the names of other users' processes.
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		_, err = atomicfile.Check(filepath.Join(dir, "recording"))
	}
	if err != nil {
		return nil, fmt.Errorf("recordings cannot be kept in %s (%w): give -dir a directory that you may write", dir, err)
	}
	r := &ring{dir, keep}
	r.prune("")
	return r, nil
}

// save adds a recording of one process, and returns its path. Room is made only
// afterwards, so a disk that something else has filled costs no old recording.
func (r *ring) save(rec *evidence.Recording) (string, error) {
	var data bytes.Buffer
	if err := rec.Encode(&data); err != nil {
		return "", err
	} else if int64(data.Len()) > r.keep {
		return "", fmt.Errorf("its %d bytes are more than -keep allows", data.Len())
	}
	const longest = 64
	run := rec.Runs[0]
	program := unsafeInName.ReplaceAllString(run.Program, "_")
	stem := fmt.Sprintf("%s-%s-%d", run.Instance.End.UTC().Format("20060102T150405Z"), program[:min(len(program), longest)], run.Instance.PID)
	name := stem + ".hotline"
	for n := 2; r.has(name); n++ {
		name = fmt.Sprintf("%s_%d.hotline", stem, n)
	}
	path := filepath.Join(r.dir, name)
	if err := os.MkdirAll(r.dir, 0o700); err != nil { // someone may have cleared it away
		return "", err
	}
	if err := atomicfile.WriteFile(path, data.Bytes()); err != nil {
		return "", err
	}
	r.prune(name)
	return path, nil
}

func (r *ring) has(name string) bool {
	_, err := os.Lstat(filepath.Join(r.dir, name))
	return err == nil
}

// prune removes the oldest recordings until the rest fit, and what a killed watch left
// half written. The newest is named, since the clock may have been set back.
func (r *ring) prune(newest string) {
	const abandonedAfter = time.Minute
	entries, _ := os.ReadDir(r.dir) // what cannot be removed now is tried again next time
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return e.Name() == newest }); i >= 0 {
		last := entries[i]
		entries = append(slices.Delete(entries, i, i+1), last)
	}
	var count int
	var size int64
	for _, e := range slices.Backward(entries) {
		info, err := e.Info()
		var remove bool
		switch {
		case err != nil || !info.Mode().IsRegular():
		case recordingName.MatchString(e.Name()):
			count, size = count+1, size+info.Size()
			remove = count > maxRecordings || size > r.keep
		case unfinished.MatchString(e.Name()):
			remove = time.Since(info.ModTime()) > abandonedAfter
		}
		if remove {
			os.Remove(filepath.Join(r.dir, e.Name()))
		}
	}
}
