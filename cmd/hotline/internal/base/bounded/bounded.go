// Package bounded decodes JSON within limits on memory. A limit on its length is
// not enough: the three bytes "{}," can stand for a struct of hundreds.
package bounded

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
)

const (
	maxText   = 256 << 20
	maxMemory = 512 << 20
	// maxElements bounds one array or object, which is copied many times as it grows.
	maxElements = 2_000_000
)

// ErrTooLarge matches the errors for input beyond a limit. They read on from a
// subject, as in "the recording is too large".
var ErrTooLarge = errors.New("is too large")

// ReadJSON decodes gzipped JSON into v.
func ReadJSON(r io.Reader, v any) error {
	z, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(z, maxText+1))
	if err != nil {
		return err
	}
	if len(data) > maxText {
		return fmt.Errorf("%w (it unpacks to more than the limit of %d MiB)", ErrTooLarge, maxText>>20)
	}
	return Unmarshal(data, v)
}

// Unmarshal is [json.Unmarshal], unless v would take too much memory.
func Unmarshal(data []byte, v any) error {
	switch total, longest := memory(data, reflect.TypeOf(v)); {
	case total > maxMemory:
		return fmt.Errorf("%w (it would take more than the limit of %d MiB of memory)", ErrTooLarge, maxMemory>>20)
	case longest > maxElements:
		return fmt.Errorf("%w (a list in it has more than the limit of %d entries)", ErrTooLarge, maxElements)
	}
	return json.Unmarshal(data, v)
}
