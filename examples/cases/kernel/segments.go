// Package segments checks the files of a write-ahead log.
package segments

import (
	"encoding/binary"
	"errors"
	"hash/adler32"
	"io"
	"os"
)

// Verify returns the number of records in a file, or an error if one is damaged.
func Verify(path string) (records int, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	buf := make([]byte, 1024)
	for ; ; records++ {
		body, sum, err := readRecord(f, buf)
		switch {
		case errors.Is(err, io.EOF):
			return records, nil
		case err != nil:
			return records, err
		case adler32.Checksum(body) != sum:
			return records, errors.New("wrong checksum")
		}
	}
}

// A record is a length, a checksum and a body.
func readRecord(r io.Reader, buf []byte) (body []byte, sum uint32, err error) {
	if _, err := io.ReadFull(r, buf[:6]); err != nil {
		return nil, 0, err
	}
	size, sum := int(binary.BigEndian.Uint16(buf)), binary.BigEndian.Uint32(buf[2:])
	if size > len(buf) {
		return nil, 0, errors.New("record too long")
	}
	_, err = io.ReadFull(r, buf[:size])
	return buf[:size], sum, err
}
