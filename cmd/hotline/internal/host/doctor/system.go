package doctor

import (
	"github.com/prometheus/procfs"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// A system is what /proc says about hotline, the examined process and the
// kernel. What could not be read is zero.
type system struct {
	sysctl func(name string) []int

	self, process       procfs.ProcStatus
	ownNetwork, network uint32 // the inodes of their network namespaces

	fileLimit, open    int
	overflows, waiting int // of accept queues; sockets in TIME_WAIT
}

// readSystem examines the process pid, or hotline itself if pid is zero.
func readSystem(pid int) system {
	s := system{sysctl: proc.Sysctl}
	root, err := procfs.NewDefaultFS()
	if err != nil {
		return s
	}
	p, err := root.Self()
	if err == nil {
		s.self, _ = p.NewStatus()
		s.ownNetwork = networkOf(p)
	}
	if pid != 0 {
		p, err = root.Proc(pid)
	}
	if err != nil {
		return s
	}
	s.process, _ = p.NewStatus()
	s.network = networkOf(p)
	limits, _ := p.Limits()
	s.fileLimit = int(limits.OpenFiles)
	s.open, _ = p.FileDescriptorsLen()
	if counts, _ := p.Netstat(); counts.ListenOverflows != nil {
		s.overflows = int(*counts.ListenOverflows)
	}
	if sockets, err := root.NetSockstat(); err == nil {
		for _, protocol := range sockets.Protocols {
			if protocol.Protocol == "TCP" && protocol.TW != nil {
				s.waiting = *protocol.TW
			}
		}
	}
	return s
}

func networkOf(p procfs.Proc) uint32 {
	namespaces, _ := p.Namespaces()
	return namespaces["net"].Inode
}

// setting returns a kernel setting's first number.
func (s *system) setting(name string) (int, bool) {
	if values := s.sysctl(name); len(values) > 0 {
		return values[0], true
	}
	return 0, false
}
