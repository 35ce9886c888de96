package perf

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// ErrLockedMemory is the error of a ring that exceeds the user's allowance.
var ErrLockedMemory = errors.New("cannot map a perf ring")

// Denial explains an error that means perf events cannot be used here, and
// gives the cure. It returns "" for any other error.
func Denial(err error) string {
	return denial(err, proc.Setting("kernel.perf_event_paranoid"))
}

func denial(err error, paranoid int) string {
	const mostAllowed = 2
	if lack, ok := errors.AsType[shortage](err); ok {
		return lack.Error()
	}
	call, ok := errors.AsType[*os.SyscallError](err)
	switch {
	case !ok || call.Syscall != "perf_event_open":
		return ""
	case errors.Is(err, unix.EMFILE):
		return "hotline has too many open files: raise 'ulimit -n'"
	case errors.Is(err, unix.EACCES) && paranoid > mostAllowed:
		return fmt.Sprintf("kernel.perf_event_paranoid is %d: run 'sudo sysctl kernel.perf_event_paranoid=%d'", paranoid, mostAllowed)
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
		return "a seccomp or security policy forbids perf_event_open: in Docker add '--cap-add PERFMON', in Kubernetes the capability PERFMON"
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV), errors.Is(err, unix.EOPNOTSUPP):
		return "this kernel or sandbox has no perf events"
	}
	return ""
}
