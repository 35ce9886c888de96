package server

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Resident returns a process's resident memory in bytes, from proc, which
// stands for Linux's /proc.
func Resident(proc fs.FS, pid int) (int64, error) {
	text, err := fs.ReadFile(proc, fmt.Sprintf("%d/statm", pid))
	if err != nil {
		return 0, err
	}
	var size, resident int64
	_, err = fmt.Sscan(string(text), &size, &resident)
	return resident * int64(os.Getpagesize()), err
}

// Listener returns the process that listens on a TCP port: pid or, where pid is
// a script or 'go run', one of its descendants. It returns 0 if none is seen to.
func Listener(proc fs.FS, pid, port int) int {
	sockets := listening(proc, pid, port)
	for queue := []int{pid}; len(queue) > 0 && len(sockets) > 0; queue = queue[1:] {
		files, _ := fs.Glob(proc, fmt.Sprintf("%d/fd/*", queue[0])) // the pattern is sound
		for _, file := range files {
			if link, err := fs.ReadLink(proc, file); err == nil && slices.Contains(sockets, link) {
				return queue[0]
			}
		}
		queue = append(queue, children(proc, queue[0])...)
	}
	return 0
}

// listening returns the sockets that listen on a port, as links in fd/ name them.
func listening(proc fs.FS, pid, port int) []string {
	const local, state, inode, listen = 1, 3, 9, "0A"
	var sockets []string
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := fs.ReadFile(proc, fmt.Sprintf("%d/net/%s", pid, table)) // a kernel may lack either
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > inode && f[state] == listen && strings.HasSuffix(f[local], fmt.Sprintf(":%04X", port)) {
				sockets = append(sockets, "socket:["+f[inode]+"]")
			}
		}
	}
	return sockets
}

// children goes by each process's parent, since not every kernel lists children.
func children(proc fs.FS, parent int) []int {
	var pids []int
	entries, _ := fs.ReadDir(proc, ".") // without them there are none
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if status, _ := fs.ReadFile(proc, entry.Name()+"/status"); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parent)) {
			pids = append(pids, pid)
		}
	}
	return pids
}
