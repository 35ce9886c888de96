package proc

import (
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
)

// Listener returns the process that listens on a TCP port: pid or, where pid is
// a script or 'go run', one of its descendants. It returns 0 if none is seen to.
func Listener(pid, port int) int {
	sockets := listening(pid, port)
	for queue := []int{pid}; len(queue) > 0 && len(sockets) > 0; queue = queue[1:] {
		files, _ := read(queue[0], procfs.Proc.FileDescriptorTargets) // it may have ended
		if slices.ContainsFunc(files, func(file string) bool { return sockets[file] }) {
			return queue[0]
		}
		queue = append(queue, children(queue[0])...)
	}
	return 0
}

// listening returns the sockets that listen on a port in a process's network
// namespace, as the links in its fd directory name them.
func listening(pid, port int) map[string]bool {
	const listen = 0x0A // TCP_LISTEN
	network, err := procfs.NewFS(Path(pid, ""))
	if err != nil {
		return nil
	}
	// A kernel may lack either table.
	v4, _ := network.NetTCP()  //nolint:staticcheck // netlink, its replacement, sees only our own namespace
	v6, _ := network.NetTCP6() //nolint:staticcheck // likewise
	sockets := map[string]bool{}
	for _, s := range append(v4, v6...) {
		if s.St == listen && s.LocalPort == uint64(port) {
			sockets[fmt.Sprintf("socket:[%d]", s.Inode)] = true
		}
	}
	return sockets
}

// children goes by each process's parent, since not every kernel lists children.
func children(parent int) []int {
	var pids []int
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == parent {
			pids = append(pids, p.PID)
		}
	}
	return pids
}
