//go:build linux || darwin

package keeper

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

const (
	// envRole holds the front's PID for the keeper, and worker for the worker.
	envRole = "HOTLINE_KEEPER"
	worker  = "worker"

	// grace is how long orphans may live after a signal. They may hold a pipe
	// that the worker is reading to its end.
	grace = 3 * time.Second
	// failed is the exit status of an error, an interruption and a panic alike.
	failed = 2
)

// Enter returns only in the process that is to do the work. Call it before
// anything is read or written, since the program starts again from main.
func Enter() {
	role := os.Getenv(envRole)
	os.Unsetenv(envRole)
	if role == worker {
		return
	}
	signals := make(chan os.Signal, 16)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) { // as under nohup, which the worker must inherit
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	// Where the program cannot start itself, the work goes on without a keeper.
	if front, err := strconv.Atoi(role); err == nil {
		adoptOrphans()
		if child, err := startSelf(worker); err == nil {
			// A SIGKILL to the whole group must spare the keeper.
			_ = syscall.Setpgid(0, 0) // only a session's leader is refused
			os.Exit(keep(child, front, signals))
		}
	} else if child, err := startSelf(strconv.Itoa(os.Getpid())); err == nil {
		go func() {
			for s := range signals {
				_ = child.Signal(s) // it may have exited
			}
		}()
		os.Exit(reap(child.Pid, child.Pid))
	}
}

func startSelf(role string) (*os.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.StartProcess(self, os.Args, &os.ProcAttr{
		Env: append(os.Environ(), envRole+"="+role), Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
	})
}

// reap waits for the children that which selects, as for wait4, until pid has
// ended. It returns that one's status as a shell would give it.
func reap(which, pid int) int {
	for {
		var status syscall.WaitStatus
		switch ended, err := syscall.Wait4(which, &status, 0, nil); {
		case err != nil && err != syscall.EINTR:
			return failed
		case ended == pid && status.Signaled():
			return 128 + int(status.Signal())
		case ended == pid:
			return status.ExitStatus()
		}
	}
}

// keep waits for the worker or the front to end, and returns the exit status.
// After work that ended well it leaves alone what was meant to stay, such as a
// build tool's daemon.
func keep(child *os.Process, front int, signals <-chan os.Signal) int {
	exited := make(chan int, 1)
	go func() { exited <- reap(-1, child.Pid) }()
	var signalled time.Time
	for tick := time.Tick(50 * time.Millisecond); os.Getppid() == front; {
		select {
		case s := <-signals:
			if _ = child.Signal(s); signalled.IsZero() { // it may have exited
				signalled = time.Now()
			}
		case status := <-exited:
			if !signalled.IsZero() || status == failed || status > 128 {
				killAll()
			}
			return status
		case <-tick:
			if !signalled.IsZero() && time.Since(signalled) > grace {
				killDescendants(child.Pid)
			}
		}
	}
	killAll()
	return failed
}

// killAll repeats until none is left, since one may be starting another.
func killAll() {
	for deadline := time.Now().Add(grace); killDescendants(0) > 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
		for pid := 1; pid > 0; {
			pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil) // an error means that none is left
		}
	}
}

// killDescendants kills all but spared and its own, and returns how many it found.
func killDescendants(spared int) (killed int) {
	children := family()
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		if pid := queue[0]; pid != spared {
			if syscall.Kill(pid, syscall.SIGKILL) == nil {
				killed++
			}
			queue = append(queue, children[pid]...)
			delete(children, pid)
		}
	}
	return killed
}
