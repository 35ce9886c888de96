package runtime

// The filter drops accesses that cannot change the state of any cache: those that a core has
// already made since another core last used nearby memory. It also learns which memory is
// contended, because the order of accesses matters only there. Forgetting an entry is
// harmless: the access is reported again.

import "unsafe"

// An hlUnit is what all cores share about one Unit of memory.
type hlUnit struct {
	tag      uint32 // the part of its key that its index does not give
	stamp    uint32 // changes whenever the cores' hlSeen become void
	hotUntil uint32 // the low half of the time until which it counts as contended
	owner    uint16 // 1 + the core that wrote last, if no other has come near since
	// conflicts counts the conflicts since an object was last allocated here, up to a maximum.
	conflicts uint8
}

//go:nosplit
func (u *hlUnit) hot() bool { return u.hotUntil-uint32(hl.clock) < 1<<16 }

func hlTag(key uintptr) uint32 { return uint32(key>>18)&(1<<24-1) | uint32(key>>48)<<24 }

// An hlSeen holds the bytes of a Unit that one core has reported.
type hlSeen struct {
	key   uintptr
	stamp uint32
	bytes [2]uint64 // accessed; written
}

const (
	hlArenaShift = 26
	hlMaxSmall   = 32 << 10
	hlSeenUnits  = 1 << 11
	// hlPassingOn is the most conflicts that merely handing an object to another goroutine
	// causes.
	hlPassingOn = 8
)

var (
	hlUnits [1 << 18]hlUnit
	// The spare entries keep the cores' rows out of each other's real cache sets.
	hlSeenBy [MaxCores][hlSeenUnits + 6]hlSeen
	hlStamp  uint32

	// hlArenas holds each heap word's home: the core that allocated it. Real
	// cores allocate from spans of their own, so neighbours with different
	// homes would not be neighbours.
	hlArenas [1 << 14]struct{ id, homes uintptr }

	// hlArg carries arguments to the system stack without a closure.
	hlArg struct{ addr, size, kind, key, typ, fp uintptr }
)

//go:nosplit
func hlHome(addr uintptr) uintptr {
	a := &hlArenas[addr>>hlArenaShift%uintptr(len(hlArenas))]
	if a.id != addr>>hlArenaShift+1 {
		return 0
	}
	return uintptr(*(*uint8)(unsafe.Pointer(a.homes + addr%(1<<hlArenaShift)/8)))
}

// hlSameHome is the mask of the bytes in addr's Unit that have addr's home.
//
//go:nosplit
func hlSameHome(addr uintptr) uint64 {
	a := &hlArenas[addr>>hlArenaShift%uintptr(len(hlArenas))]
	if a.id != addr>>hlArenaShift+1 {
		return ^uint64(0)
	}
	// A word has one byte of homes, and eight bits of the mask.
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	homes := *(*uint64)(unsafe.Pointer(a.homes + addr%(1<<hlArenaShift)/Unit*8))
	differ := homes ^ homes>>(addr%Unit&^7)&0xff*ones
	return ^((differ&low + low | differ) >> 7 & ones * 0xff)
}

// hlKey identifies a Unit and a home. Neighbours have consecutive keys, and
// the low bits serve as a hash.
//
//go:nosplit
func hlKey(addr uintptr) uintptr {
	return addr/Unit + hlHome(addr)*(1<<48+40503)
}

//go:nosplit
func hlLookup(key uintptr) (*hlUnit, *hlSeen) {
	return &hlUnits[key%uintptr(len(hlUnits))], &hlSeenBy[hl.core][key%hlSeenUnits]
}

// hlBytes is the mask of 1 to 64 bytes within a Unit.
//
//go:nosplit
func hlBytes(addr, size uintptr) uint64 {
	return ^uint64(0) >> ((Unit - size) % Unit) << (addr % Unit)
}

//go:nosplit
func hlRepeats(u *hlUnit, s *hlSeen, key uintptr, bytes uint64, kind uintptr) bool {
	if s.key != key || s.stamp != u.stamp {
		return false
	}
	if kind < EvWrite {
		return bytes&^s.bytes[0] == 0
	}
	return bytes&^s.bytes[1] == 0 && u.owner == uint16(hl.core)+1
}

//go:nosplit
func hlTurnIsOver(u *hlUnit) bool { return hl.clock > hl.sync && u.hot() || hl.clock >= hl.end }

// hlAccess is called before every access. The bytes lie within one Unit.
//
//go:nosplit
func hlAccess(addr, size, kind uintptr) {
	gp := getg()
	if !hlIsCurrent() || gp.syscallsp != 0 {
		hlAccessSlow(addr, size, kind)
		return
	}
	hl.clock++
	if addr-gp.stack.lo < gp.stack.hi-gp.stack.lo {
		return
	}
	hlRecent[hl.clock%uint64(len(hlRecent))] = addr
	key := hlKey(addr)
	u, s := hlLookup(key)
	if hlTurnIsOver(u) || kind >= EvStore || !hlRepeats(u, s, key, hlBytes(addr, size), kind) {
		hlAccessSlow(addr, size, kind)
	} else if !u.hot() { // On contended memory, any access can end the turn.
		var written uint64
		if u.owner == uint16(hl.core)+1 {
			written = s.bytes[1]
		}
		mine := hlSameHome(addr)
		hlKnow(addr, s.bytes[0]&mine, written&mine)
	}
}

//go:nosplit
//go:noinline
func hlAccessSlow(addr, size, kind uintptr) {
	gp := getg()
	if gp.syscallsp != 0 || !hlIsCurrent() && !hlAdopt() || addr-gp.stack.lo < gp.stack.hi-gp.stack.lo {
		return
	}
	key := hlKey(addr)
	u, s := hlLookup(key)
	if hlTurnIsOver(u) {
		hlYield()
		u, s = hlLookup(key)
	}
	// The model must see the operations that can hand other memory over.
	publishes := kind > EvStore || kind == EvStore && gp.hl.unpublished
	if !publishes && hlRepeats(u, s, key, hlBytes(addr, size), kind) {
		return
	}
	gp.hl.unpublished = kind == EvRead || kind == EvWrite || kind == EvLoad && gp.hl.unpublished
	hlArg.addr, hlArg.size, hlArg.kind, hlArg.key, hlArg.fp = addr, size, kind, key, getfp()
	systemstack(hlReport)
}

func hlReport() {
	hlPutAccess()
	if u, conflict := hlRemember(hlArg.key, hlBytes(hlArg.addr, hlArg.size), hlArg.kind >= EvWrite); conflict {
		u.warm()
		hlSampleHolders(hlArg.addr, u.conflicts)
	}
}

// warm notes a conflict.
func (u *hlUnit) warm() {
	if u.conflicts < 255 {
		u.conflicts++
	}
	if u.conflicts > hlPassingOn {
		if !u.hot() {
			hlForgetLately()
		}
		u.hotUntil = uint32(hl.clock + hlSet[SetHeat])
	}
}

// hlRemember notes an access, and reports whether it disturbed another core.
func hlRemember(key uintptr, bytes uint64, write bool) (u *hlUnit, conflict bool) {
	me := uint16(hl.core) + 1
	u, s := hlLookup(key)
	if u.tag != hlTag(key) {
		hlStamp++
		*u = hlUnit{tag: hlTag(key), stamp: hlStamp, hotUntil: uint32(hl.clock) - 1<<31}
	}
	reach := uintptr(hlSet[SetReach])
	for k := key - reach; k != key+reach+1; k++ {
		near := &hlUnits[k%uintptr(len(hlUnits))]
		if near.tag != hlTag(k) || near.owner == me {
			continue
		}
		if near.owner != 0 {
			if near.owner, conflict = 0, true; near != u && u.conflicts > hlPassingOn {
				near.warm()
			}
		}
		if write {
			hlStamp++
			near.stamp = hlStamp
		}
	}
	if s.key != key || s.stamp != u.stamp {
		s.key, s.stamp, s.bytes = key, u.stamp, [2]uint64{}
	}
	if u.conflicts < hlPassingOn {
		// The model tracks a line byte by byte only after many more conflicts, and each of
		// those resets this entry.
		bytes = ^uint64(0)
	}
	s.bytes[0] |= bytes
	if write {
		s.bytes[1] |= bytes
		u.owner = me
	}
	return u, conflict
}

// hlAllocated reports a new object. A small one counts as written by its allocator, so an
// object that stays private causes no more events.
func hlAllocated() {
	addr, size := hlArg.addr, hlArg.size
	hl.clock += hlAllocTicks
	var slot uintptr
	if size <= hlMaxSmall {
		slot = spanOfUnchecked(addr).elemsize
		hlSetHome(addr, size, hl.core)
		for at, end := addr, addr+size; at < end; {
			n := min(end-at, Unit-at%Unit)
			u, _ := hlRemember(hlKey(at), hlBytes(at, n), true)
			u.conflicts = 0
			at += n
		}
	} else {
		hlSetHome(addr, size, 0)
	}
	hlDefineType(hlArg.typ)
	hlArg.size, hlArg.kind = 0, EvAlloc
	hlPutAccess()
	hlPut2(uint64(size)|uint64(slot)<<48, uint64(hlArg.typ))
}

func hlSetHome(addr, size uintptr, home uint8) {
	for end := addr + size; addr < end; {
		id := addr>>hlArenaShift + 1
		stop := min(end, id<<hlArenaShift)
		a := &hlArenas[(id-1)%uintptr(len(hlArenas))]
		if a.id == 0 && home != 0 {
			if a.homes = uintptr(sysAlloc(1<<hlArenaShift/8, &memstats.other_sys, "hotline")); a.homes != 0 {
				a.id = id
			}
		}
		if a.id == id {
			homes := (*[1 << hlArenaShift / 8]uint8)(unsafe.Pointer(a.homes))
			for i, last := addr%(1<<hlArenaShift)/8, (stop-1)%(1<<hlArenaShift)/8; i <= last; i++ {
				if homes[i] != home { // Leave untouched pages unmapped.
					homes[i] = home
				}
			}
		}
		addr = stop
	}
}
