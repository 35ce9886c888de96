package layout

import "slices"

// The allocator's constants, which are the same in Go 1.25 to 1.27.
const (
	HeaderSize = 8                  // precedes a middle-sized object with pointers
	MaxSmall   = 32768 - HeaderSize // larger objects get pages of their own
	tinyBlock  = 16                 // smaller objects without pointers share a block
	pageSize   = 8192
)

var sizeClasses = []int64{
	8, 16, 24, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256,
	288, 320, 352, 384, 416, 448, 480, 512, 576, 640, 704, 768, 896, 1024, 1152, 1280,
	1408, 1536, 1792, 2048, 2304, 2688, 3072, 3200, 3456, 4096, 4864, 5376, 6144, 6528,
	6784, 6912, 8192, 9472, 9728, 10240, 10880, 12288, 13568, 14336, 16384, 18432,
	19072, 20480, 21760, 24576, 27264, 28672, 32768,
}

// MaxHeaderless returns the size of the largest object with pointers that has no
// header, given the size of a pointer.
func MaxHeaderless(word int64) int64 { return word * word * 8 }

// An Alloc says how the heap stores objects of one size.
type Alloc struct {
	Size   int64 // of the object
	Slot   int64 // its size class, tiny block or whole pages; 0 if Size is 0
	Header int64 // bytes between the slot's start and the object
	Tiny   bool  // the slot is shared with other small objects
}

// Allocate says how the heap stores an object, given the size of a pointer.
func Allocate(size int64, pointers bool, word int64) Alloc {
	a := Alloc{Size: size}
	switch {
	case size <= 0:
	case size > MaxSmall:
		a.Slot = RoundUp(size, pageSize)
	case size < tinyBlock && !pointers:
		a.Slot, a.Tiny = tinyBlock, true
	default:
		if pointers && size > MaxHeaderless(word) {
			a.Header = HeaderSize
		}
		i, _ := slices.BinarySearch(sizeClasses, size+a.Header)
		a.Slot = sizeClasses[i]
	}
	return a
}

// addresses returns where consecutive objects begin, in a span that begins at 0.
// There are enough of them to show every position in a line.
func (a Alloc) addresses(line int64) []int64 {
	var at []int64
	for slot := int64(0); a.Slot > 0 && slot <= line/4; slot++ {
		at = append(at, slot*a.Slot+a.Header)
		for next := a.Size; a.Tiny && next+a.Size <= a.Slot; next += a.Size {
			at = append(at, slot*a.Slot+next)
		}
	}
	return at
}

// Starts returns the offsets within a line at which an object can begin.
func (a Alloc) Starts(line int64) []int64 {
	starts := []int64{}
	for _, at := range a.addresses(line) {
		starts = append(starts, at%line)
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// PerLine returns the most objects that have one of their bytes [from, to) in
// the same line.
func (a Alloc) PerLine(line, from, to int64) int {
	most, count := 0, map[int64]int{}
	for _, at := range a.addresses(line) {
		// Only an object's first and last lines can be shared.
		first, last := (at+from)/line, (at+to-1)/line
		count[first]++
		if last != first {
			count[last]++
		}
		most = max(most, count[first], count[last])
	}
	return most
}

// RoundUp returns the least multiple of unit that is not below n.
func RoundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }
