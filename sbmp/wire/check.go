package wire

import (
	"fmt"
	"math/bits"

	"github.com/hotline-go/hotline/sbmp"
)

// Narrow reports whether int and uint are narrower here than on the wire.
const Narrow = bits.UintSize < 64

// Holds reports whether b has room for count elements of at least size bytes.
func Holds(b []byte, count uint32, size uint64) bool { return uint64(count)*size <= uint64(len(b)) }

// Header returns a message's version, or 0, which no layout has, if it has none.
func Header(message []byte) uint16 {
	if len(message) < 2 {
		return 0
	}
	return Get16(message)
}

// BadHeader returns the error for a message that has none of the known versions.
func BadHeader(message []byte, typeName string, known ...uint16) error {
	version, err := sbmp.Version(message)
	if err != nil {
		return err
	}
	return &sbmp.VersionError{Type: typeName, Version: version, Known: known}
}

// Short returns the error for a message that stops before the end of a field.
func Short(field string) error {
	return fmt.Errorf("%w: it stops before the end of %s", sbmp.ErrMalformed, field)
}

// BadCount returns the error for a count that the rest of the message cannot hold.
func BadCount(field string, count uint32, rest []byte) error {
	return fmt.Errorf("%w: %s claims a length of %d, too long for the rest of the message (%d B)", sbmp.ErrMalformed, field, count, len(rest))
}

// BadBool returns the error for a bool that is neither 0 nor 1.
func BadBool(field string, b byte) error {
	return fmt.Errorf("%w: %s is %d, which is not a bool", sbmp.ErrMalformed, field, b)
}

// BadInt returns the error for a number that int or uint cannot hold here.
func BadInt(field string) error {
	return fmt.Errorf("%w: %s does not fit in %d bits; give it a 64-bit type", sbmp.ErrMalformed, field, bits.UintSize)
}

// Trailing returns the error for bytes after the last field.
func Trailing(typeName string, rest []byte) error {
	return fmt.Errorf("%w: it goes on for %d B after the end of %s", sbmp.ErrMalformed, len(rest), typeName)
}
