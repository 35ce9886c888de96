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
)

// A recording file is the line "hotline recording VERSION", then the Recording
// as gzipped JSON. Fields may be added without a new version.
const (
	magic   = "hotline recording "
	version = 1
)

// MaxSize is the most JSON that a recording may unpack to.
const MaxSize = 256 << 20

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

	z, err := gzip.NewReader(in)
	if err != nil {
		return nil, damaged(err)
	}
	data, err := io.ReadAll(io.LimitReader(z, MaxSize+1))
	if err != nil {
		return nil, damaged(err)
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the recording unpacks to more than the limit of %d MB: record fewer benchmarks in one file", MaxSize>>20)
	}
	var rec Recording
	if err := json.Unmarshal(data, &rec); err != nil {
		return nil, damaged(err)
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
	return fmt.Errorf("the recording is damaged (%w): copy it again as a binary file, or record anew", err)
}
