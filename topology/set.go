package topology

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// maxID bounds the members of a Set.
const maxID = 1<<16 - 1

// A Set is an immutable set of CPU or node numbers, from 0 to 65535. The zero
// value is empty. Sets compare with == and can be map keys.
type Set struct {
	bitmap string // bit i%8 of byte i/8 stands for i; the last byte is never zero
}

// NewSet returns the set of ids. It panics if one is out of range.
func NewSet(ids ...int) Set {
	var b bitmap
	for _, id := range ids {
		if id < 0 || id > maxID {
			panic(fmt.Sprintf("topology.NewSet: %d is not between 0 and %d", id, maxID))
		}
		b.add(id)
	}
	return b.set()
}

// ParseSet reads the kernel's list format, as in "0-3,8,10-11". A range may
// have a stride, as in taskset's "0-14:2". Blank text is the empty set.
func ParseSet(list string) (Set, error) {
	var b bitmap
	if list = strings.TrimSpace(list); list == "" {
		return Set{}, nil
	}
	for item := range strings.SplitSeq(list, ",") {
		if err := b.addRange(item); err != nil {
			return Set{}, fmt.Errorf("malformed list %.60q: %w; write it like 0-3,8", list, err)
		}
	}
	return b.set(), nil
}

// parseMask reads the kernel's mask format: groups of 32 bits in hexadecimal,
// the highest first.
func parseMask(mask string) (Set, error) {
	var b bitmap
	groups := strings.Split(mask, ",")
	if len(groups)*32 > maxID+1 {
		return Set{}, fmt.Errorf("mask is longer than %d bits", maxID+1)
	}
	for _, group := range slices.Backward(groups) {
		n, err := strconv.ParseUint(group, 16, 32)
		if err != nil {
			return Set{}, fmt.Errorf("malformed mask: %.20q is not a hexadecimal word", group)
		}
		b = append(b, byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
	}
	return b.set(), nil
}

// Contains reports whether id is in s.
func (s Set) Contains(id int) bool {
	return id >= 0 && id/8 < len(s.bitmap) && s.bitmap[id/8]&(1<<(id%8)) != 0
}

// IsEmpty reports whether s has no members.
func (s Set) IsEmpty() bool { return s.bitmap == "" }

// Len returns the number of members.
func (s Set) Len() int {
	n := 0
	for i := range len(s.bitmap) {
		n += bits.OnesCount8(s.bitmap[i])
	}
	return n
}

// Min returns the lowest member, or -1 if s is empty.
func (s Set) Min() int {
	for id := range s.All() {
		return id
	}
	return -1
}

// All yields the members in ascending order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range len(s.bitmap) {
			for b := s.bitmap[i]; b != 0; b &= b - 1 {
				if !yield(i*8 + bits.TrailingZeros8(b)) {
					return
				}
			}
		}
	}
}

// Union returns the members of either set.
func (s Set) Union(t Set) Set { return s.combine(t, func(a, b byte) byte { return a | b }) }

// Intersect returns the members of both sets.
func (s Set) Intersect(t Set) Set { return s.combine(t, func(a, b byte) byte { return a & b }) }

// Minus returns the members of s that are not in t.
func (s Set) Minus(t Set) Set { return s.combine(t, func(a, b byte) byte { return a &^ b }) }

func (s Set) combine(t Set, op func(a, b byte) byte) Set {
	b := make(bitmap, max(len(s.bitmap), len(t.bitmap)))
	copy(b, s.bitmap)
	for i := range b {
		var other byte
		if i < len(t.bitmap) {
			other = t.bitmap[i]
		}
		b[i] = op(b[i], other)
	}
	return b.set()
}

// String returns s in the kernel's list format. The empty set is "".
func (s Set) String() string {
	var list []byte
	for id := range s.All() {
		switch {
		case !s.Contains(id - 1):
			if len(list) > 0 {
				list = append(list, ',')
			}
			list = strconv.AppendInt(list, int64(id), 10)
		case !s.Contains(id + 1):
			list = strconv.AppendInt(append(list, '-'), int64(id), 10)
		}
	}
	return string(list)
}

// MarshalText encodes s as [Set.String] does.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText decodes text as [ParseSet] does.
func (s *Set) UnmarshalText(text []byte) error {
	parsed, err := ParseSet(string(text))
	if err == nil {
		*s = parsed
	}
	return err
}

// A bitmap is a Set under construction.
type bitmap []byte

func (b *bitmap) add(id int) {
	for id/8 >= len(*b) {
		*b = append(*b, 0)
	}
	(*b)[id/8] |= 1 << (id % 8)
}

// addRange adds one item of a list: "N", "N-M" or "N-M:STRIDE".
func (b *bitmap) addRange(item string) error {
	numbers := []string{item, item, "1"}
	if low, rest, isRange := strings.Cut(item, "-"); isRange {
		numbers[0], numbers[1] = low, rest
		if high, stride, ok := strings.Cut(rest, ":"); ok {
			numbers[1], numbers[2] = high, stride
		}
	}
	var values [3]int
	for i, number := range numbers {
		n, err := strconv.ParseUint(strings.TrimSpace(number), 10, 16)
		if err != nil {
			return fmt.Errorf("%.20q is not a number or range between 0 and %d", item, maxID)
		}
		values[i] = int(n)
	}
	low, high, stride := values[0], values[1], values[2]
	if low > high {
		return fmt.Errorf("the range %q runs backwards", item)
	}
	if stride == 0 {
		return fmt.Errorf("the range %q has a stride of 0", item)
	}
	for id := low; id <= high; id += stride {
		b.add(id)
	}
	return nil
}

func (b bitmap) set() Set {
	for len(b) > 0 && b[len(b)-1] == 0 {
		b = b[:len(b)-1]
	}
	return Set{string(b)}
}
