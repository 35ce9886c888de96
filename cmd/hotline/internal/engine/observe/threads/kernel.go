package threads

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/internal/procfs"
)

// A kernel answers for one process. Whatever has ended gives false.
type kernel interface {
	whole() (started uint64, cpu time.Duration, ok bool)
	list() ([]int, error)
	times(thread int) (procfs.Usage, bool)
	switches(thread int) (voluntary, involuntary int64, ok bool)
}

// A process is a PID in this machine's /proc.
type process int

func (p process) whole() (uint64, time.Duration, bool) {
	started, ok := proc.Started(int(p))
	cpu, _ := proc.CPUTime(int(p))
	return started, cpu, ok
}

func (p process) list() ([]int, error) {
	ids, err := procfs.New(os.DirFS("/proc")).Threads(int(p))
	if err != nil {
		return nil, fs.ErrNotExist
	}
	return ids, nil
}

func (p process) times(thread int) (u procfs.Usage, ok bool) {
	var buf [128]byte
	_, err := fmt.Sscan(p.read(thread, "schedstat", buf[:]), &u.Run, &u.Wait, &u.Timeslices)
	return u, err == nil
}

func (p process) switches(thread int) (voluntary, involuntary int64, ok bool) {
	var buf [8 << 10]byte
	_, rest, _ := strings.Cut(p.read(thread, "status", buf[:]), "\nvoluntary_ctxt_switches:")
	_, err := fmt.Sscanf(rest, "%d\nnonvoluntary_ctxt_switches:%d", &voluntary, &involuntary)
	return voluntary, involuntary, err == nil
}

// read returns the start of a thread's file. It makes three system calls, where
// os.ReadFile makes ten.
func (p process) read(thread int, name string, buf []byte) string {
	fd, err := syscall.Open("/proc/"+strconv.Itoa(int(p))+"/task/"+strconv.Itoa(thread)+"/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	n, _ := syscall.Read(fd, buf)
	return string(buf[:max(0, n)])
}
