// Package machinetest gives tests machines other than the one they run on:
// made-up ones, snapshots of real ones, and threads that are denied system calls.
package machinetest

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

// The directories of a machine's CPUs and nodes.
const (
	CPUDir  = "sys/devices/system/cpu/"
	NodeDir = "sys/devices/system/node/"
)

// Server returns the files of a machine with one node, one L3 and 16 GiB in
// each package. As on Intel's, every core's first thread is numbered before
// any core's second. Each pair in files adds or replaces one file: name, text.
func Server(packages, coresEach, threads int, files ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	cores := packages * coresEach
	span := func(first, count int) string {
		var ranges []string
		for thread := range threads {
			ranges = append(ranges, fmt.Sprintf("%d-%d", thread*cores+first, thread*cores+first+count-1))
		}
		return strings.Join(ranges, ",")
	}
	Put(fsys, CPUDir+"online", span(0, cores), CPUDir+"present", span(0, cores),
		NodeDir+"online", fmt.Sprint("0-", packages-1), "proc/cpuinfo", "model name\t: Test Processor")
	for cpu := range cores * threads {
		core := cpu % cores
		ownCore, ownPackage := span(core, 1), span(core/coresEach*coresEach, coresEach)
		dir := fmt.Sprint(CPUDir, "cpu", cpu, "/")
		Put(fsys, dir+"topology/thread_siblings_list", ownCore, dir+"topology/core_siblings_list", ownPackage,
			dir+"topology/physical_package_id", fmt.Sprint(core/coresEach))
		for i, c := range [][4]string{{"1", "Data", "32K", ownCore}, {"1", "Instruction", "32K", ownCore},
			{"2", "Unified", "1024K", ownCore}, {"3", "Unified", "32768K", ownPackage}} {
			dir := fmt.Sprint(dir, "cache/index", i, "/")
			Put(fsys, dir+"level", c[0], dir+"type", c[1], dir+"size", c[2], dir+"shared_cpu_list", c[3], dir+"coherency_line_size", "64")
		}
	}
	for node := range packages {
		dir := fmt.Sprint(NodeDir, "node", node, "/")
		Put(fsys, dir+"cpulist", span(node*coresEach, coresEach),
			dir+"meminfo", fmt.Sprintf("Node %d MemTotal:       16777216 kB", node),
			dir+"distance", strings.Repeat("21 ", node)+"10"+strings.Repeat(" 21", packages-node-1))
	}
	return Put(fsys, files...)
}

// Put adds files, given as pairs of name and text, to fsys and returns it.
func Put(fsys fstest.MapFS, files ...string) fstest.MapFS {
	for i := 0; i < len(files); i += 2 {
		fsys[files[i]] = &fstest.MapFile{Data: []byte(files[i+1] + "\n")}
	}
	return fsys
}

// SnapshotFile returns a file that comes with the snapshots of real machines.
// They are other projects' data, kept outside the module; without them it skips
// the test.
func SnapshotFile(t testing.TB, name string) *os.File {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(source), "../../../../shared/topologies")
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("no snapshots of real machines: %v", err)
	}
	f, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

// Snapshot returns the files of a real machine.
func Snapshot(t testing.TB, name string) fstest.MapFS {
	t.Helper()
	unzipped, err := gzip.NewReader(SnapshotFile(t, name+".tar.gz"))
	if err != nil {
		t.Fatal(err)
	}
	fsys := fstest.MapFS{}
	for archive := tar.NewReader(unzipped); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return fsys
		}
		data, readErr := io.ReadAll(archive)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		if h.Typeflag == tar.TypeReg {
			fsys[path.Clean(h.Name)] = &fstest.MapFile{Data: data}
		}
	}
}

// Dir writes a machine's files to a temporary directory, and returns its name.
func Dir(t testing.TB, fsys fstest.MapFS) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, fsys); err != nil {
		t.Fatal(err)
	}
	return dir
}
