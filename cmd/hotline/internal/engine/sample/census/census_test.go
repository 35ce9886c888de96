package census

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

// Where a made-up process keeps things. Each goroutine has a block for its record,
// its sudog and its stack.
const (
	texts, list, channels, blocks = 0x1_0000_0000, 0x2_0000_0000, 0x3_0000_0000, 0x4_0000_0000
	blockSize, sudogAt, stackAt   = 0x2000, 0x800, 0x1000
)

var reasons = []string{"", evidence.ReasonReceive, evidence.ReasonMutex, "GC assist wait"}

// A process is made-up memory in the layout of a real program.
type process struct {
	*Tracker
	bytes map[uint64]byte
	funcs map[string]uint64
	now   time.Time
	n     uint64 // goroutines
	reads int
}

func (p *process) ReadAt(buf []byte, addr int64) (int, error) {
	p.reads++
	for i := range buf {
		buf[i] = p.bytes[uint64(addr)+uint64(i)]
	}
	return len(buf), nil
}

func (p *process) State(int) (int, string) { return 77, evidence.ReasonSyscall }

func (p *process) set(addr uint64, f goruntime.Field, value uint64) {
	for i := range uint64(f.Size) {
		p.bytes[addr+uint64(f.Offset)+i] = byte(value >> (8 * i))
	}
}

func (p *process) put(addr uint64, words ...uint64) {
	for i, w := range words {
		p.set(addr, goruntime.Field{Offset: 8 * int64(i), Size: 8}, w)
	}
}

// start adds a goroutine of a function, asleep in a receive.
func (p *process) start(function string) (g uint64) {
	f, g := &p.runtime.G, blocks+p.n*blockSize
	p.put(list+8*p.n, g)
	p.n++
	p.put(p.runtime.AllGs.Addr, list, p.n)
	for field, value := range map[goruntime.Field]uint64{
		f.ID: p.n, f.StartPC: p.funcs[function], f.PC: p.funcs["runtime.gopark"] + 1, f.SP: g + stackAt, f.BP: g + stackAt, f.StackHi: g + stackAt + 64,
		f.SyscallPC: p.funcs["runtime.gopark"] + 1, f.SyscallSP: g + stackAt,
	} {
		p.set(g, field, value)
	}
	p.put(g+stackAt, g+stackAt+16, p.funcs[function]+1, 0, p.funcs["runtime.goexit"]+1)
	p.stop(g, goruntime.Waiting, evidence.ReasonReceive)
	return g
}

// stop makes a goroutine run, and then stop in some way.
func (p *process) stop(g uint64, status goruntime.Status, reason string) {
	f := &p.runtime.G
	p.set(g, f.Status, uint64(status))
	p.set(g, f.WaitReason, uint64(slices.Index(reasons, reason)))
	p.bytes[g+uint64(f.TrackingSeq.Offset)]++
}

// receive makes a goroutine sleep on the channel with a number.
func (p *process) receive(g, number uint64) (channel uint64) {
	r, channel := p.runtime, channels+number*0x100
	p.stop(g, goruntime.Waiting, evidence.ReasonReceive)
	p.set(g, r.G.Waiting, g+sudogAt)
	p.set(g+sudogAt, r.Sudog.G, g)
	p.set(g+sudogAt, r.Sudog.Chan, channel)
	return channel
}

func (p *process) look() []Sighting {
	p.now = p.now.Add(time.Second / 10)
	return p.Look(p.now)
}

func TestTracker(t *testing.T) {
	file, err := gobin.Open(testprog.Toolchain{Go: "local", Arch: "amd64"}.Build(t, "../goruntime/testdata/least"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	program, err := code.New(file)
	if err != nil {
		t.Fatal(err)
	}
	info, err := debuginfo.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	funcs := map[string]uint64{}
	for fn := range file.Funcs() {
		funcs[fn.Symbol] = fn.Entry
	}
	for name, test := range map[string]func(*testing.T, *process){
		"states": checkStates, "dormant": checkDormant, "crowd": checkCrowd, "awaited": checkAwaited,
	} {
		p := &process{bytes: map[uint64]byte{}, funcs: funcs}
		runtime, err := goruntime.New(goruntime.NewMemory(p), info, 0)
		if err != nil {
			t.Fatal(err)
		}
		for i, reason := range reasons {
			at := texts + uint64(i)*64
			p.put(runtime.WaitReasons.Addr+16*uint64(i), at, uint64(len(reason)))
			for j := range len(reason) {
				p.bytes[at+uint64(j)] = reason[j]
			}
		}
		p.Tracker = New(runtime, program, info, 0, p)
		t.Run(name, func(t *testing.T) { test(t, p) })
	}
}

func checkStates(t *testing.T, p *process) {
	p.look()
	g := p.start("main.main")
	p.start("runtime.bgsweep") // the runtime's own sleepers are left out
	if s := p.look(); len(s) != 1 || !slices.Equal(s[0].Place.PCs, []uint64{p.funcs["runtime.gopark"], p.funcs["main.main"], p.funcs["runtime.goexit"]}) {
		t.Fatalf("saw %+v", s)
	}
	if s := p.look(); len(s) != 1 || s[0].Moved || s[0].Reason != evidence.ReasonReceive {
		t.Errorf("one that has not run since: %+v", s)
	}
	for _, c := range []struct {
		status       goruntime.Status
		reason, want string
	}{
		{goruntime.Waiting, evidence.ReasonMutex, evidence.ReasonMutex}, {goruntime.Waiting, "GC assist wait", evidence.ReasonGC},
		{goruntime.Preempted, "", evidence.ReasonRunnable}, {goruntime.Running, "", evidence.ReasonRunning},
		{goruntime.Growing, "", evidence.ReasonGrowing}, {goruntime.InSyscall, "", evidence.ReasonSyscall},
	} {
		p.stop(g, c.status, c.reason)
		if s := p.look(); len(s) != 1 || s[0].Reason != c.want || !s[0].Moved || s[0].Weight != 1 {
			t.Errorf("want %s, saw %+v", c.want, s)
		}
	}
	const dead = 6
	if p.stop(g, dead, ""); len(p.look()) != 0 {
		t.Error("one that has ended was seen")
	}
}

func checkDormant(t *testing.T, p *process) {
	const parked = 2000
	var last, locking uint64
	for range parked {
		locking, last = last, p.start("main.main")
	}
	p.stop(locking, goruntime.Waiting, evidence.ReasonMutex)
	if s := p.look(); len(s) != 1 || p.Dormant() != parked-1 {
		t.Fatalf("saw %d, and %d are dormant", len(s), p.Dormant())
	}
	p.reads = 0
	if p.look(); p.reads > 2*sweepSize {
		t.Errorf("a look made %d reads", p.reads)
	}
	p.stop(last, goruntime.Waiting, evidence.ReasonReceive)
	for looks := 0; len(p.look()) != 2; looks++ {
		if looks > parked/sweepSize {
			t.Fatal("the sweep did not find one that had woken")
		}
	}
	if p.Ran(blocks, p.now); len(p.look()) != 3 {
		t.Error("one that a sample had found was not seen")
	}
	p.now = p.now.Add(dormantAfter)
	p.look()
	if s := p.look(); len(s) != 1 || s[0].Addr != locking || p.Dormant() != parked-1 {
		t.Errorf("after a while only the one on the lock should be left: saw %+v, and %d are dormant", s, p.Dormant())
	}
}

func checkCrowd(t *testing.T, p *process) {
	const n = 3 * maxActive
	for range n {
		p.stop(p.start("main.main"), goruntime.InSyscall, "")
	}
	var total float64
	for _, s := range p.look() {
		total += s.Weight
	}
	if math.Abs(total-n) > 0.01 {
		t.Errorf("the sightings stand for %v of %d goroutines", total, n)
	}
}

func checkAwaited(t *testing.T, p *process) {
	p.look()
	g := p.start("main.main")
	for i, c := range []struct {
		want  evidence.Awaited
		sleep func(turn uint64)
	}{
		{evidence.AwaitsItem, func(uint64) { p.receive(g, 0) }},
		{evidence.AwaitsReply, func(turn uint64) { p.receive(g, 10+turn) }},
		{evidence.AwaitsRoom, func(uint64) { p.set(p.receive(g, 1), p.runtime.Chan.SendQ, g+sudogAt) }},
	} {
		p.put(g+stackAt+8, p.funcs["main.main"]+2+uint64(i)) // a place of its own
		var place *Place
		for turn := range uint64(8) {
			c.sleep(turn)
			place = p.look()[0].Place
		}
		if got := place.Awaited(); got != c.want {
			t.Errorf("it awaits %q, want %q", got, c.want)
		}
	}
}
