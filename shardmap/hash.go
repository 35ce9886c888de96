package shardmap

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"unsafe"
)

// A hasher hashes one map's keys. Its seeds are secret and the map's own, so
// that neither an attacker nor another map's order can make keys collide.
type hasher struct {
	kind                       keyKind
	words, strings             uint16 // of a mixedKey: its length, and a bit for each word that starts a string
	seed0, seed1, seed2, seed3 uint64
	seed                       maphash.Seed
}

type keyKind uint8

const (
	otherKey keyKind = iota
	wordKey          // plain, and one aligned word of 1, 2, 4 or 8 bytes
	plainKey         // equal exactly when its bytes are, like [16]byte or struct{ x, y int }
	stringKey
	mixedKey // a few whole words of strings and plain fields, like struct{ host string; port int }
)

// Any odd constants with well-spread bits would do: these are the fractions of
// the golden ratio and of the square root of 3.
const (
	spread0 = 0x9e3779b97f4a7c15
	spread1 = 0xbb67ae8584caa73b
)

func newHasher[K comparable]() hasher {
	h := hasher{seed0: rand.Uint64(), seed1: rand.Uint64(), seed2: rand.Uint64(), seed3: rand.Uint64(), seed: maphash.MakeSeed()}
	switch t := reflect.TypeFor[K](); {
	case t.Kind() == reflect.String:
		h.kind = stringKey
	case isPlain(t) && t.Size() == uintptr(t.Align()):
		h.kind = wordKey
	case isPlain(t):
		h.kind = plainKey
	case t.Size() <= 16*wordSize && h.markStrings(t, 0):
		h.kind, h.words = mixedKey, uint16(t.Size()/wordSize)
	}
	return h
}

const wordSize = unsafe.Sizeof(uintptr(0))

// markStrings notes the strings of a t at offset, and reports whether all of its
// other bytes are plain.
func (h *hasher) markStrings(t reflect.Type, offset uintptr) bool {
	switch t.Kind() {
	case reflect.String:
		h.strings |= 1 << (offset / wordSize)
		return true
	case reflect.Struct:
		padding := t.Size()
		for i := range t.NumField() {
			if field := t.Field(i); field.Name != "_" && h.markStrings(field.Type, offset+field.Offset) {
				padding -= field.Type.Size()
			}
		}
		return padding == 0
	default:
		return isPlain(t)
	}
}

// mixed hashes the mixedKey at p.
func (h *hasher) mixed(p unsafe.Pointer) (hash uint64) {
	for i := uintptr(0); i < uintptr(h.words); i++ {
		field := unsafe.Add(p, i*wordSize)
		if hash = join(hash, 0) * spread0; h.strings>>(i&15)&1 == 0 {
			hash += h.word(uint64(*(*uintptr)(field)))
			continue
		}
		switch s := stringAt(field); {
		case s.isMedium():
			hash += s.finish(h.foldEven(s) ^ h.foldOdd(s))
		case s.n < 8:
			hash += s.finish(h.foldShort(s))
		default:
			hash += h.string(s)
		}
		i++
	}
	return hash
}

// isPlain reports whether values of type t are equal exactly when their bytes are.
func isPlain(t reflect.Type) bool {
	switch kind := t.Kind(); kind {
	case reflect.Bool, reflect.Pointer, reflect.UnsafePointer, reflect.Chan:
		return true
	case reflect.Array:
		return isPlain(t.Elem())
	case reflect.Struct:
		padding := t.Size()
		for i := range t.NumField() {
			if field := t.Field(i); field.Name != "_" && isPlain(field.Type) {
				padding -= field.Type.Size()
			}
		}
		return padding == 0
	default:
		return isInteger(kind)
	}
}

func isInteger(kind reflect.Kind) bool { return reflect.Int <= kind && kind <= reflect.Uintptr }

// hashKey hashes any key. Like a Go map, it panics on an interface that holds
// something unhashable. The tests of size are decided at compile time.
func hashKey[K comparable](h *hasher, key K) uint64 {
	switch size := unsafe.Sizeof(key); {
	case size <= 8 && h.kind == wordKey:
		return h.word(wordAt(unsafe.Pointer(&key), size))
	case size == unsafe.Sizeof("") && h.kind == stringKey:
		return h.string(stringAt(unsafe.Pointer(&key)))
	case h.kind == mixedKey:
		return h.mixed(unsafe.Pointer(&key))
	case h.kind == plainKey:
		raw := rawString{unsafe.Pointer(&key), int(size)}
		if raw.isMedium() {
			return raw.finish(h.foldEven(raw) ^ h.foldOdd(raw))
		}
		return h.string(raw)
	}
	return maphash.Comparable(h.seed, key)
}

func wordAt(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	}
	return uint64(*(*uint8)(p))
}

// fold multiplies, and folds the product's halves together.
func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// word multiplies twice because once leaves some strides of keys in a few groups.
func (h *hasher) word(x uint64) uint64 { return fold(x^h.seed0, spread0) * spread1 }
