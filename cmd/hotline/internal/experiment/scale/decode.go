package scale

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf16"
)

// The most that a results file may hold.
const (
	maxFileSize = 64 << 20
	maxLines    = 2_000_000
	maxResults  = 200_000
)

// ReadText reads a results file, or stdin for "-", as plain UTF-8.
func ReadText(name string, stdin io.Reader) ([]byte, error) {
	r := stdin
	if name != "-" {
		f, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: no such file; to run a package's benchmarks add -bench REGEXP, and to time a command put -- before it", name)
		} else if err != nil {
			return nil, err
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a directory: to run its benchmarks add -bench REGEXP", name)
		}
		r = f
	}
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MB: keep only its results, with grep ns/op", name, maxFileSize>>20)
	}
	text := Plain(data)
	if strings.Count(text, "\n") > maxLines {
		return nil, fmt.Errorf("%s has more than the limit of %d lines: keep only its results, with grep ns/op", name, maxLines)
	}
	if strings.Count(text, "ns/op")+strings.Count(text, "sec/op") > maxResults {
		return nil, fmt.Errorf("%s has more than the limit of %d results: keep only the benchmarks that you need, with grep", name, maxResults)
	}
	return decode(text), nil
}

// tidy undoes what editors, mail and web pages do to text.
var tidy = strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n", "\u00a0", " ")

// Plain returns a text file's content as UTF-8 with Unix line endings, however
// it was saved.
func Plain(data []byte) string {
	// Windows PowerShell's > writes UTF-16.
	for bom, order := range map[string]binary.ByteOrder{"\xff\xfe": binary.LittleEndian, "\xfe\xff": binary.BigEndian} {
		if bytes.HasPrefix(data, []byte(bom)) {
			units := make([]uint16, len(data)/2)
			for i := range units {
				units[i] = order.Uint16(data[2*i:])
			}
			data = []byte(string(utf16.Decode(units)))
		}
	}
	return tidy.Replace(string(data))
}

func decode(plain string) []byte {
	var text []byte
	for line := range strings.Lines(plain) {
		var event struct{ Action, Output string } // from go test -json
		if strings.HasPrefix(line, "{") && json.Unmarshal([]byte(line), &event) == nil && event.Action != "" {
			line = event.Output
		}
		text = append(text, line...)
	}
	return text
}
