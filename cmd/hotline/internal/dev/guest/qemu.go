package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/busy"
	"github.com/hotline-go/hotline/internal/testutil/guest/job"
)

// An emulator is the QEMU for one architecture.
type emulator struct {
	program, debianPackage string
	flags, bootParams      string
}

var emulators = map[string]emulator{
	// With thread=multi, attaching eBPF crashes or hangs an x86 guest.
	"amd64": {"qemu-system-x86_64", "qemu-system-x86", "-M q35 -cpu Nehalem -accel tcg,thread=single", "console=ttyS0"},
	// Neoverse N1 has the LSE atomics, as servers do. Init starts the other CPUs.
	"arm64": {"qemu-system-aarch64", "qemu-system-arm", "-M virt,gic-version=3 -cpu neoverse-n1 -accel tcg,thread=multi", "console=ttyAMA0 maxcpus=1"},
}

// mostCPUs is how many CPUs the usual guest has.
const mostCPUs = 8

const twoMemories = `-m 2G -object memory-backend-ram,id=m0,size=1G -object memory-backend-ram,id=m1,size=1G `

var shapeFlags = map[job.Shape]string{
	job.TwoNodes: twoMemories + `-smp 8,sockets=2,cores=2,threads=2
		-numa node,nodeid=0,cpus=0-3,memdev=m0 -numa node,nodeid=1,cpus=4-7,memdev=m1 -numa dist,src=0,dst=1,val=21`,
	job.Odd: twoMemories + `-smp 4,sockets=2,cores=2,threads=1
		-numa node,nodeid=0,cpus=0-1,memdev=m0 -numa node,nodeid=1,cpus=2-3 -numa node,nodeid=2,memdev=m1`,
	job.Wide:   `-m 2G -smp 64,sockets=1,cores=32,threads=2`,
	job.Sparse: `-m 2G -smp 128`,
}

func findEmulator(arch string) (emulator, error) {
	e, ok := emulators[arch]
	if !ok {
		return e, fmt.Errorf("there is no guest for %q: use amd64 or arm64", arch)
	}
	if _, err := exec.LookPath(e.program); err != nil {
		return e, fmt.Errorf("%s is missing: apt-get install --no-install-recommends %s", e.program, e.debianPackage)
	}
	return e, nil
}

// boot runs a guest, copies its console to stdout and returns the job's status.
func boot(ctx context.Context, arch, kernel, initrd string, j job.Job) (status int, err error) {
	e, err := findEmulator(arch)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, *timeoutFlag, fmt.Errorf("the guest did not finish in %s", *timeoutFlag))
	defer cancel()

	// On a busy host an emulated CPU can stand still for seconds, which the
	// kernel's watchdogs and timer checks would take for broken hardware.
	cmdline := fmt.Sprintf("%s rdinit=%s/guestinit %s=%s loglevel=2 panic=-1 oops=panic "+
		"mitigations=off cryptomgr.notests nowatchdog no_timer_check rcupdate.rcu_cpu_stall_suppress=1",
		e.bootParams, job.Bin, job.BootParam, j.Shape)
	if j.Shape == job.Sparse {
		cmdline += " maxcpus=2" // the kernel would not count empty sockets
	}
	args := strings.Fields(e.flags + " " + shapeFlags[j.Shape] + " -nodefaults -nic none -display none -serial stdio -no-reboot")
	qemu := exec.CommandContext(ctx, e.program, append(args, "-kernel", kernel, "-initrd", initrd, "-append", cmdline)...)
	qemu.Stderr = os.Stderr
	console, err := qemu.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := qemu.Start(); err != nil {
		return 0, err
	}
	var output strings.Builder
	host := busy.Start()
	status, err = relay(io.MultiWriter(os.Stdout, &output), console, j.Marker)
	// A test in the guest can only suspect that the host starved it. The host knows.
	if err == nil && strings.Contains(output.String(), busy.Message) && host.Reason(mostCPUs) == "" {
		err = errors.New("a test skipped because of other work, but the host had its CPUs free")
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel()
	_ = qemu.Wait() // killed, most likely: there is no need to wait for the power to go off
	return status, err
}

// relay copies the console to w up to the marker, and returns the status that
// follows the marker.
func relay(w io.Writer, console io.Reader, marker string) (status int, err error) {
	r := bufio.NewReader(console)
	for {
		line, err := r.ReadString('\n')
		text, rest, found := strings.Cut(strings.ReplaceAll(line, "\r\n", "\n"), marker)
		fmt.Fprint(w, text)
		if err != nil {
			return 0, errors.New("the guest stopped without an exit status")
		}
		if found {
			return strconv.Atoi(strings.TrimSpace(rest))
		}
	}
}
