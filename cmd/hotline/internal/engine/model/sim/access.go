package sim

import (
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
)

// An access is one use of memory, with what is needed to judge a conflict with it.
type access struct {
	addr      uint64
	seq       uint64
	goroutine uint64
	// holds has its goroutine's outermost and innermost locks. An operation on
	// a lock counts as holding it, innermost.
	holds [2]hold
	stack uint32
	size  uint8
	kind  uint8
	core  uint8
	home  uint8
}

func (a *access) writes() bool    { return a.kind >= eventlog.EvWrite }
func (a *access) plain() bool     { return a.kind == eventlog.EvRead || a.kind == eventlog.EvWrite }
func (a *access) onChannel() bool { return a.kind >= eventlog.EvSend }

func (a *access) overlaps(b *access) bool {
	return a.addr < b.addr+uint64(b.size) && b.addr < a.addr+uint64(a.size)
}

// guard returns the outermost lock that kept two accesses from happening at once, or zero.
func guard(a, b *access) uint64 {
	for _, h := range a.holds {
		if h.excludes(b.holds[1]) || h.excludes(b.holds[0]) {
			return h.lock()
		}
	}
	return 0
}

func (m *machine) access(e *eventlog.Event) {
	s := m.site(e.Stack)
	if s.harness {
		return
	}
	g := m.g
	g.stack, g.swapped = e.Stack, nil
	a := access{addr: e.Addr, seq: m.seq, goroutine: g.id, stack: e.Stack, size: e.Size, kind: e.Kind, core: m.core, home: e.Home}
	if n := len(g.held); n > 0 {
		a.holds = [2]hold{g.held[0], g.held[n-1]}
	}
	if !a.plain() {
		if a.onChannel() {
			a.holds[1] = hold(a.addr)
			m.useChannel(a.addr)
		} else if s.locks {
			a.holds[1] = hold(s.lockAddr(a.addr, g.held))
		}
		g.synchronize(a.kind, a.addr, m.seq)
	}
	m.predict(m.cache.access(&a), &a)
}

// A site is what a stack says about its access.
type site struct {
	known   bool
	harness bool   // package testing's own, such as the counter behind PB.Next
	locks   bool   // if it operates a mutex
	offset  uint64 // of the word that it uses, in the mutex
}

// The methods that operate mutexes. An RWMutex's words are its writers' Mutex,
// two semaphores, the count of readers, and that of readers being waited for.
var lockMethods = map[string]site{
	"internal/sync.(*Mutex).Lock":       {locks: true},
	"internal/sync.(*Mutex).TryLock":    {locks: true},
	"internal/sync.(*Mutex).lockSlow":   {locks: true},
	"internal/sync.(*Mutex).Unlock":     {locks: true},
	"internal/sync.(*Mutex).unlockSlow": {locks: true},
	"sync.(*RWMutex).Lock":              {locks: true, offset: 16},
	"sync.(*RWMutex).TryLock":           {locks: true, offset: 16},
	"sync.(*RWMutex).Unlock":            {locks: true, offset: 16},
	"sync.(*RWMutex).RLock":             {locks: true, offset: 16},
	"sync.(*RWMutex).TryRLock":          {locks: true, offset: 16},
	"sync.(*RWMutex).RUnlock":           {locks: true, offset: 16},
	"sync.(*RWMutex).rUnlockSlow":       {locks: true, offset: 20},
}

// lockAddr returns the address of the mutex whose word at addr the site uses.
func (s *site) lockAddr(addr uint64, held []hold) uint64 {
	// RWMutex.Lock uses both counts, having taken the writers' Mutex.
	if n := len(held); n > 0 && s.offset == 16 && addr-held[n-1].lock() == 20 {
		return addr - 20
	}
	return addr - s.offset
}

func (m *machine) site(stack uint32) *site {
	if int(stack) >= len(m.sites) {
		m.sites = append(m.sites, make([]site, len(m.tables.Stacks)-len(m.sites))...)
	}
	s := &m.sites[stack]
	if !s.known {
		m.classify(s, stack)
	}
	return s
}

func (m *machine) classify(s *site, stack uint32) {
	first := true
	for _, f := range m.Namer.Frames(stack) {
		if strings.HasPrefix(f.Function, "sync/atomic.") {
			continue
		}
		if first {
			*s, first = lockMethods[f.Function], false
		}
		if importPath := f.ImportPath(); importPath != "sync" && importPath != "internal/sync" {
			s.harness = importPath == "testing" && !s.locks
			break
		}
	}
	s.known = true
}
