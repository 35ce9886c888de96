package collect

import (
	"bytes"
	"encoding/binary"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// maxHolders bounds the searches for a holder, each of which reads all the
	// program's variables, up to maxData bytes a section.
	maxHolders = 24
	maxData    = 8 << 20
)

// resolve finds the objects of a line's parties, which must be done while they
// are alive.
func (c *Collector) resolve(l *line) {
	for _, p := range l.parties {
		if p.resolved {
			continue
		}
		p.resolved = true
		addr := l.addr + uint64(p.offset)
		if linked := addr - c.Bias; c.Program.File.IsData(linked) {
			p.object.Storage = evidence.Global
			if c.Info == nil {
				continue
			}
			if g := c.Info.GlobalAt(linked); g != nil {
				p.object.Start, p.object.Size = int64(g.Addr+c.Bias-l.addr), g.Type().Size
			}
		} else if o, ok := c.runtime.ObjectAt(addr); o.Stack {
			l.stack = true
		} else if ok {
			if o.Type != 0 {
				p.descriptor = o.Type - c.Bias
			}
			p.object = evidence.Object{Storage: evidence.Heap, Start: int64(o.Start - l.addr), Size: int64(o.Size)}
			if channel, ok := c.runtime.Channel(o.Start); ok {
				p.elemSize = channel.ElemSize
			}
		}
	}
}

// A holder lists the words of package-level variables, as linked, that point to
// a heap object. It names an object that code reaches only through an interface
// or an argument.
type holder struct{ words []uint64 }

// findHolders searches for the holders of a line's objects.
func (c *Collector) findHolders(l *line) {
	var sections [][]byte
	for _, p := range l.parties {
		start := l.addr + uint64(p.object.Start)
		if p.object.Storage != evidence.Heap || c.holders[start] != nil || len(c.holders) >= maxHolders {
			continue
		}
		h, pointer := new(holder), binary.LittleEndian.AppendUint64(nil, start)
		c.holders[start] = h
		// These are the sections whose variables may hold pointers.
		for i, name := range []string{".data", ".bss"} {
			s := c.Program.File.ELF.Section(name)
			if s == nil {
				break
			}
			if len(sections) == i {
				sections = append(sections, c.Memory.Read(s.Addr+c.Bias, int(min(s.Size, maxData))))
			}
			for at := 0; ; at++ {
				found := bytes.Index(sections[i][at:], pointer)
				if found < 0 {
					break
				}
				at += found
				h.words = append(h.words, s.Addr+uint64(at))
			}
		}
	}
}
