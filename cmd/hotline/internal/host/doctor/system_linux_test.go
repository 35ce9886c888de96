package doctor

import (
	"os"
	"syscall"
	"testing"
)

func TestReadsOwnProcess(t *testing.T) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	for _, pid := range []int{0, os.Getpid()} {
		s := readSystem(pid)
		if s.process.PID != os.Getpid() || s.self.UIDs[0] != uint64(os.Getuid()) ||
			s.network == 0 || s.network != s.ownNetwork || s.fileLimit != int(limit.Cur) || s.open < 3 {
			t.Errorf("process %d: %+v", pid, s)
		}
	}
}
