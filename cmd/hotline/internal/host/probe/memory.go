package probe

import (
	"context"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

// The memory tests flush what they are about to read, and so need no buffer
// larger than the caches, which can run to a gigabyte.
const (
	bufferSize   = 64 << 20
	maxReadSize  = 16 << 20 // by one core
	maxReaders   = 64
	latencyLines = 1024 // their pages fit in the TLB, which keeps page walks out of the figure
)

func (p *prober) memory(ctx context.Context) error {
	if !canFlush {
		p.note("Not measured: memory, because hotline cannot flush a cache line on %s.", runtime.GOARCH)
		return nil
	}
	from := slices.Collect(p.machine.NodesOf(topology.NewSet(p.cpus...)).All())
	to := slices.Collect(p.machine.Limits.Nodes.All())
	m := &Memory{newMatrix(from, to), newMatrix(from, to), newMatrix(from, to)}
	p.report.Memory = m
	for j, node := range to {
		if ctx.Err() != nil {
			break
		}
		err := withWords(bufferSize, numa.Bind(node), func(words []uint64) error {
			for i := 0; i < len(words); i += pageSize / wordSize {
				words[i] = 1 // until it is written, a page is on no node
			}
			d := p.timeEach(ctx, 3*len(from)*(len(to)-j), 200*time.Millisecond/time.Duration(len(from)))
			for i, reader := range from {
				if err := m.measure(ctx, i, j, p.coresOn(reader), words, d); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			p.note("Not measured: node %d's memory: %v.", node, err)
		}
	}
	return nil
}

// coresOn returns a CPU on each core of a node, or on an even spread of them.
func (p *prober) coresOn(node int) []int {
	cores := slices.DeleteFunc(p.oneOnEachCore(), func(cpu int) bool { return p.machine.NodeOf(cpu) != node })
	spread := make([]int, min(len(cores), maxReaders))
	for i := range spread {
		spread[i] = cores[i*len(cores)/len(spread)]
	}
	return spread
}

// measure fills one cell of each matrix.
func (m *Memory) measure(ctx context.Context, row, column int, cores []int, words []uint64, d time.Duration) (err error) {
	var times samples
	err = together(ctx, cores[:1], d, func(s *stint, _ int) {
		for c := newChain(words, latencyLines); !s.over(); {
			c.link()
			c.flush()
			times = append(times, c.time((*chain).read))
		}
	})
	m.Ns.Values[row][column] = times.typical()
	if err == nil {
		m.OneCore.Values[row][column], err = bandwidth(ctx, cores[:1], words, d)
	}
	if err == nil {
		m.AllCores.Values[row][column], err = bandwidth(ctx, cores, words, d)
	}
	return err
}

// bandwidth returns the gigabytes per second at which cpus read words together, each its own
// part, from when the first starts until the last ends.
func bandwidth(ctx context.Context, cpus []int, words []uint64, d time.Duration) (Figure, error) {
	size := min(bufferSize/len(cpus)&^(pageSize-1), maxReadSize)
	type span struct{ start, end time.Duration }
	spans := make([][]span, len(cpus))
	epoch := time.Now()
	var arrivals cacheline.Int64
	err := together(ctx, cpus, d, func(s *stint, me int) {
		part := words[me*size/wordSize:][:size/wordSize]
		meetings := 0
		meet := func() bool {
			arrivals.Add(1)
			meetings++
			return s.await(&arrivals, int64(meetings*len(cpus)))
		}
		for !s.over() {
			flushLines(unsafe.Pointer(&part[0]), size/lineSize)
			if !meet() {
				return
			}
			start := time.Since(epoch)
			readLines(part)
			spans[me] = append(spans[me], span{start, time.Since(epoch)})
			if !meet() { // nobody flushes while another still reads
				return
			}
		}
	})
	var rates samples
	for round := range slices.MinFunc(spans, func(a, b []span) int { return len(a) - len(b) }) {
		all := spans[0][round]
		for _, own := range spans {
			all = span{min(all.start, own[round].start), max(all.end, own[round].end)}
		}
		rates = append(rates, float64(size*len(cpus))/float64(max(all.end-all.start, 1)))
	}
	return rates.typical(), err
}

// readLines loads a word of each line, which brings in all of it.
//
//go:noinline
func readLines(words []uint64) (sum uint64) {
	for i := 0; i < len(words); i += lineSize / wordSize {
		sum += words[i]
	}
	return sum
}
