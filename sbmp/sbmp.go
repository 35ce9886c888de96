package sbmp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// MaxSize is the size in bytes of the largest message.
const MaxSize = math.MaxInt32

const headerSize = 2

var (
	// ErrMalformed matches the error for bytes that are not a message of the
	// version that they claim.
	ErrMalformed = errors.New("sbmp: malformed message")

	// ErrTooLarge matches the error for a message beyond [MaxSize], or beyond
	// the limit of a stream.
	ErrTooLarge = errors.New("sbmp: message too large")
)

// A VersionError says that a message has a version that its type does not know.
type VersionError struct {
	Type    string   // the struct's name
	Version uint16   // the message's version
	Known   []uint16 // the versions that can be decoded
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("sbmp: unknown version %d of %s; this program decodes %v: upgrade it, or check what sent the message",
		e.Version, e.Type, e.Known)
}

// Version returns the version in a message's header.
func Version(message []byte) (uint16, error) {
	if len(message) < headerSize {
		return 0, errNoHeader
	}
	return binary.LittleEndian.Uint16(message), nil
}

var errNoHeader = fmt.Errorf("%w: it is shorter than its %d-byte version header", ErrMalformed, headerSize)
