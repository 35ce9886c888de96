//go:build linux

// Guestinit is process 1 of a test guest. It prepares the machine, runs the
// job, prints its exit status and powers off.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/internal/testutil/guest/job"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("guestinit: ")
	var j job.Job
	data, err := os.ReadFile(job.File)
	if os.Getpid() != 1 || err != nil || json.Unmarshal(data, &j) != nil {
		log.Fatal("this is the init of a test guest: use 'go tool guest'")
	}
	status, err := run(j)
	if err != nil {
		log.Print(err)
		status = 2
	}
	fmt.Printf("%s %d\n", j.Marker, status)
	_ = unix.IoctlSetInt(1, unix.TCSBRK, 1) // let the console drain
	log.Fatal(unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF))
}

func run(j job.Job) (status int, err error) {
	if err := mountAll(j.Shape); err != nil {
		return 0, err
	}
	if err := startCPUs(); err != nil {
		return 0, fmt.Errorf("starting the CPUs: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return 0, fmt.Errorf("loopback: %w", err)
	}
	// Through a pipe the job sees no terminal, as under "go test".
	output := struct{ io.Writer }{os.Stdout}
	cmd := exec.Command(j.Args[0], j.Args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = j.Dir, output, output
	cmd.WaitDelay = waitForOutput
	cmd.Env = []string{"PATH=" + job.Bin, "HOME=/tmp", job.Env + "=" + string(j.Shape)}
	if err := cmd.Run(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// waitForOutput bounds the wait for processes that outlive the job.
const waitForOutput = 5 * time.Second

func mountAll(shape job.Shape) error {
	type mount struct{ kind, dir, options string }
	mounts := []mount{{"proc", "/proc", ""}, {"sysfs", "/sys", ""}, {"devtmpfs", "/dev", ""}}
	if shape == job.Odd {
		mounts = append(mounts,
			mount{"tmpfs", "/sys/fs/cgroup", ""},
			mount{"cgroup", "/sys/fs/cgroup/cpu", "cpu,cpuacct"},
			mount{"cgroup2", "/sys/fs/cgroup/unified", ""})
	} else {
		mounts = append(mounts, mount{"cgroup2", "/sys/fs/cgroup", ""})
	}
	for _, m := range mounts {
		if err := os.MkdirAll(m.dir, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(m.kind, m.dir, m.kind, 0, m.options); err != nil {
			return fmt.Errorf("mount %s: %w", m.dir, err)
		}
	}
	return nil
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
}
