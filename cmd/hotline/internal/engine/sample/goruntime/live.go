package goruntime

import "math"

// A ProfileLayout is the part of the [Layout] that describes the heap profile. A
// program that lacks it loses only [Runtime.Live].
type ProfileLayout struct {
	Buckets Variable `go:"runtime.mbuckets"` // *bucket
	Rate    Variable `go:"runtime.MemProfileRate"`

	// A bucket is followed by its stack, and that by its record.
	Bucket struct {
		Extent
		Next     Field `go:"allnext"`
		Size     Field `go:"size"`
		StackLen Field `go:"nstk"` // its last field
	} `go:"runtime.bucket"`
	Record struct {
		Extent
		Allocs Field `go:"active.allocs"`
		Frees  Field `go:"active.frees"`
	} `go:"runtime.memRecord"`
}

// Live estimates the objects of one size from one stack that are still in use.
type Live struct {
	Returns        []uint64
	Objects, Bytes float64
}

// Live reads the runtime's heap profile, as of the last collection. It is empty
// in a program that cannot write profiles, for which the linker turns it off.
func (r *Runtime) Live(l *ProfileLayout) (live []Live) {
	const mostBuckets, longestStack = 20_000, 1024
	rate, _ := r.memory.Word(l.Rate.Addr)
	addr, _ := r.memory.Word(l.Buckets.Addr)
	for n := 0; addr != 0 && rate > 0 && n < mostBuckets; n++ {
		bucket, ok := r.read(addr, l.Bucket.Extent)
		if !ok || l.Bucket.StackLen.In(bucket) > longestStack {
			break
		}
		size, stackSize := float64(l.Bucket.Size.In(bucket)), int(l.Bucket.StackLen.In(bucket))*wordSize
		rest, ok := r.read(addr+uint64(l.Bucket.Extent), Extent(stackSize)+l.Record.Extent)
		if addr = l.Bucket.Next.In(bucket); !ok {
			break
		}
		if kept := int64(l.Record.Allocs.In(rest[stackSize:]) - l.Record.Frees.In(rest[stackSize:])); kept > 0 && size > 0 {
			// The profile holds one object for every so many bytes, at random.
			o := Live{Objects: float64(kept) / -math.Expm1(-size/float64(rate))}
			o.Bytes = o.Objects * size
			for at := 0; at < stackSize; at += wordSize {
				o.Returns = append(o.Returns, uintAt(rest, int64(at), wordSize))
			}
			live = append(live, o)
		}
	}
	return live
}
