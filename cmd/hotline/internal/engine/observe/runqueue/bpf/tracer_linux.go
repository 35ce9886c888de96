package bpf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

const (
	maxWaiting = 16384 // threads that wait at once; Go allows 10,000 by default
	maxRivals  = 1024  // the least recently seen give way
)

type maps struct {
	config  *ebpf.Map // 0 -> config
	cpus    *ebpf.Map // 0 -> cpuState, for each CPU
	waiting *ebpf.Map // TID -> when its wait began
	rivals  *ebpf.Map // rivalKey -> ns
}

// A Tracer times the waits of one process.
type Tracer struct {
	maps
	programs []*ebpf.Program
	open     []io.Closer
}

// Load loads the programs, which takes a moment, but does not yet run them.
// Its error matches [fs.ErrPermission] without CAP_BPF and CAP_PERFMON, and
// [errors.ErrUnsupported] on a kernel without BTF or older than 5.7.
func Load() (*Tracer, error) {
	t := new(Tracer)
	err := t.load()
	if errors.Is(err, unix.EPERM) {
		t.Close()
		t = new(Tracer)
		err = withLockedMemory(t.load)
	}
	if err == nil {
		return t, nil
	}
	t.Close()
	switch {
	case errors.Is(err, unix.EPERM):
		return nil, fmt.Errorf("%w: it needs root, or CAP_BPF and CAP_PERFMON (and before Linux 5.11, CAP_SYS_RESOURCE or 'ulimit -l unlimited')", fs.ErrPermission)
	case errors.Is(err, unix.ENOSYS), errors.Is(err, ebpf.ErrNotSupported):
		return nil, fmt.Errorf("this kernel lacks the eBPF features of Linux 5.7: %w", errors.ErrUnsupported)
	}
	return nil, fmt.Errorf("eBPF: %w", err)
}

// withLockedMemory calls f with the limit on locked memory as high as it may be.
// Before Linux 5.11 maps count against that limit, for root too, and are refused
// with EPERM. The limit is put back, or the measured program would inherit it.
func withLockedMemory(f func() error) error {
	var old unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &old); err != nil {
		return err
	}
	for _, most := range []uint64{unix.RLIM_INFINITY, old.Max} {
		if unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: most, Max: most}) == nil {
			break
		}
	}
	return errors.Join(f(), unix.Setrlimit(unix.RLIMIT_MEMLOCK, &old))
}

func (t *Tracer) load() (err error) {
	for _, m := range []struct {
		into       **ebpf.Map
		kind       ebpf.MapType
		key, value uintptr
		entries    uint32
	}{
		{&t.config, ebpf.Array, 4, unsafe.Sizeof(config{}), 1},
		{&t.cpus, ebpf.PerCPUArray, 4, unsafe.Sizeof(cpuState{}), 1},
		{&t.waiting, ebpf.Hash, 4, 8, maxWaiting},
		{&t.rivals, ebpf.LRUHash, unsafe.Sizeof(rivalKey{}), 8, maxRivals},
	} {
		spec := ebpf.MapSpec{Name: "hotline", Type: m.kind, KeySize: uint32(m.key), ValueSize: uint32(m.value), MaxEntries: m.entries}
		if *m.into, err = ebpf.NewMap(&spec); err != nil {
			return err
		}
		t.open = append(t.open, *m.into)
	}

	types := btf.NewCache()
	task, err := readTaskLayout(types)
	if err != nil {
		return err
	}
	a := assembler{task, t.maps}
	spec := ebpf.CollectionSpec{Programs: map[string]*ebpf.ProgramSpec{}}
	for tracepoint, instructions := range map[string]code{
		"sched_switch": a.contextSwitch(), "sched_wakeup": a.wakeup(), "sched_wakeup_new": a.wakeup(),
	} {
		spec.Programs[tracepoint] = &ebpf.ProgramSpec{
			Name: "hotline", Type: ebpf.Tracing, AttachType: ebpf.AttachTraceRawTp, AttachTo: tracepoint,
			Instructions: instructions, License: "Dual MIT/GPL",
		}
	}
	loaded, err := ebpf.NewCollectionWithOptions(&spec, ebpf.CollectionOptions{Cache: types})
	if err != nil {
		return err
	}
	for _, p := range loaded.Programs {
		t.programs, t.open = append(t.programs, p), append(t.open, p)
	}
	return nil
}

// Watch starts to time the waits of a process. Call it once.
func (t *Tracer) Watch(pid int) error {
	target, err := identify(pid)
	if err != nil {
		return err
	}
	self, err := identify(os.Getpid())
	if err != nil {
		return err
	}
	if err := t.config.Put(uint32(0), config{target, self}); err != nil {
		return err
	}
	for _, p := range t.programs {
		l, err := link.AttachTracing(link.TracingOptions{Program: p})
		if err != nil {
			return fmt.Errorf("attaching eBPF: %w", err)
		}
		t.open = append(t.open, l)
	}
	return nil
}

func identify(pid int) (identity, error) {
	var ns unix.Stat_t
	if err := unix.Stat(proc.Path(pid, "ns/pid"), &ns); err != nil {
		return identity{}, fmt.Errorf("the PID namespace of process %d: %w", pid, err)
	}
	pid, err := proc.OwnPID(pid)
	if err != nil {
		return identity{}, err
	}
	// The kernel's own encoding of a device differs from the one that stat returns.
	device := uint64(unix.Major(ns.Dev))<<20 | uint64(unix.Minor(ns.Dev))
	return identity{Device: device, Inode: ns.Ino, PID: uint32(pid), TGID: notLearnt}, nil
}

// Read returns the waits that have ended since Watch.
func (t *Tracer) Read() (Waits, error) {
	var cpus []cpuState
	var ids config
	if err := errors.Join(t.cpus.Lookup(uint32(0), &cpus), t.config.Lookup(uint32(0), &ids)); err != nil {
		return Waits{}, err
	}
	var w Waits
	for _, cpu := range cpus {
		w.Total += time.Duration(cpu.Total)
		w.Own += time.Duration(cpu.Own)
		for i, n := range cpu.Histogram {
			w.Histogram[i] += n
		}
	}
	var key rivalKey
	var wait int64
	// Where rivals come and go the walk may end early. That loses some names, but the totals
	// stay right.
	for rivals := t.rivals.Iterate(); rivals.Next(&key, &wait); {
		if key.TGID == 0 || key.TGID == uint64(ids.Target.TGID) {
			continue
		}
		r := Rival{Name: unix.ByteSliceToString(key.Comm[:]), Wait: time.Duration(wait)}
		if ids.Self.Inode == firstNamespace {
			r.PID = int(key.TGID)
		}
		w.Rivals = append(w.Rivals, r)
	}
	return w, nil
}

// firstNamespace is the fixed inode number of the first PID namespace.
const firstNamespace = 0xEFFFFFFC

// Close removes the programs from the kernel.
func (t *Tracer) Close() {
	for _, c := range slices.Backward(t.open) {
		c.Close()
	}
	t.open = nil
}
