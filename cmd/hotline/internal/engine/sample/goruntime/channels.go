package goruntime

// A Channel is a copy of the runtime's record of one.
type Channel struct {
	Addr               uint64
	Capacity, ElemSize int
	Full               bool // those who wait on it are senders
	Timer              bool // it carries time.Time, as the channels of timers and tickers do
}

// Channels returns the channels that a goroutine sleeps on. It returns none if
// the goroutine has woken since it was read.
func (r *Runtime) Channels(g *Goroutine) []Channel {
	const most = 16
	var channels []Channel
	for addr := g.sudog; addr != 0 && len(channels) < most; {
		sudog, ok := r.read(addr, r.Sudog.Extent)
		if !ok || r.Sudog.G.In(sudog) != g.Addr {
			return nil
		}
		c, ok := r.Channel(r.Sudog.Chan.In(sudog))
		if !ok {
			return nil
		}
		channels, addr = append(channels, c), r.Sudog.WaitLink.In(sudog)
	}
	return channels
}

// Channel reads the channel at addr.
func (r *Runtime) Channel(addr uint64) (Channel, bool) {
	if r == nil {
		return Channel{}, false
	}
	record, ok := r.read(addr, r.Chan.Extent)
	if !ok {
		return Channel{}, false
	}
	f := &r.Chan
	c := Channel{Addr: addr, Capacity: int(f.Capacity.In(record)), ElemSize: int(f.ElemSize.In(record))}
	c.Full = f.SendQ.In(record) != 0 || c.Capacity > 0 && int(f.Count.In(record)) == c.Capacity
	const timeSize = 24
	c.Timer = c.ElemSize == timeSize && c.Capacity == 1 && r.structPackage(f.ElemType.In(record)) == "time"
	return c, true
}

// structPackage returns the import path that a struct type's description gives
// for its unexported fields. It follows the part that all types have.
func (r *Runtime) structPackage(typ uint64) string {
	const commonPart, longest = 48, 32
	name, _ := r.memory.Word(typ + commonPart)
	// A name is a byte of flags, its length and its text.
	if b := r.memory.Read(name, longest); len(b) == longest && int(b[1]) <= longest-2 {
		return string(b[2 : 2+b[1]])
	}
	return ""
}
