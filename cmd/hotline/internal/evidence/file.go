package evidence

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/bounded"
)

// A recording file is the line "hotline recording VERSION", then the Recording
// as gzipped JSON. Fields may be added without a new version.
const (
	magic   = "hotline recording "
	version = 1
)

// ErrNotRecording is the error of reading a file of some other kind.
var ErrNotRecording = errors.New("not a hotline recording")

// IsRecording reports whether a file that starts with head is a recording.
// Thirty-two bytes are enough.
func IsRecording(head []byte) bool { return strings.HasPrefix(string(head), magic) }

// Encode writes the recording in the current format.
func (r *Recording) Encode(w io.Writer) error {
	if _, err := fmt.Fprintf(w, "%s%d\n", magic, version); err != nil {
		return err
	}
	z := gzip.NewWriter(w)
	if err := json.NewEncoder(z).Encode(r); err != nil {
		return err
	}
	return z.Close()
}

// Decode reads a recording and checks that it is whole and consistent.
func Decode(r io.Reader) (*Recording, error) {
	in := bufio.NewReader(r)
	header, err := in.ReadSlice('\n')
	if !IsRecording(header) {
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		return nil, ErrNotRecording
	}
	v, err := strconv.Atoi(strings.TrimSpace(string(header[len(magic):])))
	if err != nil || v < 1 {
		return nil, damaged(errors.New("its header has no version"))
	}
	if v > version {
		return nil, fmt.Errorf("the recording is in format %d and this hotline reads up to %d: open it with a newer hotline", v, version)
	}

	var rec Recording
	if err := bounded.ReadJSON(in, &rec); errors.Is(err, bounded.ErrTooLarge) {
		return nil, fmt.Errorf("the recording %w: record fewer benchmarks in one file, or for a shorter time", err)
	} else if err != nil {
		return nil, damaged(err)
	}
	if err := rec.checkSize(); err != nil {
		return nil, fmt.Errorf("the recording is too large, with %w: record fewer benchmarks in one file, or for a shorter time", err)
	}
	if err := rec.validate(); err != nil {
		return nil, damaged(err)
	}
	return &rec, nil
}

func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errors.New("it is cut short")
	}
	return fmt.Errorf("the recording is damaged (%w): copy it again as a binary file, or record it again", err)
}
