package window

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/bounded"
)

// A file of windows is the line "hotline windows VERSION", then the Side as
// gzipped JSON. Fields may be added without a new version.
const (
	magic   = "hotline windows "
	version = "1"
)

// Encode writes the side in the current format.
func (s *Side) Encode(w io.Writer) error {
	if _, err := io.WriteString(w, magic+version+"\n"); err != nil {
		return err
	}
	z := gzip.NewWriter(w)
	return errors.Join(json.NewEncoder(z).Encode(s), z.Close())
}

func decode(in *bufio.Reader, kept *stacks) (*Side, error) {
	header, _ := in.ReadSlice('\n')
	if v := strings.TrimSpace(string(header[len(magic):])); v != version {
		return nil, fmt.Errorf("the windows are in format %.10q and this hotline reads %s: use a newer hotline", v, version)
	}
	s := new(Side)
	err := bounded.ReadJSON(in, s)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, fmt.Errorf("it %w: save fewer windows", err)
	}
	if err == nil {
		err = s.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("the file is damaged (%w): copy it again as a binary file, or save it again", err)
	}
	if len(s.Windows) > MaxWindows {
		return nil, fmt.Errorf("it holds more than the limit of %d windows", MaxWindows)
	}
	for _, w := range s.Windows {
		for _, p := range w.Profiles {
			weights := p.Weights
			p.Weights = make(map[Stack]float64, len(weights))
			for stack, weight := range weights {
				if err := kept.add(p.Weights, stack, weight); err != nil {
					return nil, err
				}
			}
		}
	}
	return s, nil
}

func (s *Side) validate() error {
	if len(s.Windows) == 0 {
		return errors.New("it holds no window")
	}
	for _, w := range s.Windows {
		if w == nil || w.Wall < 0 || w.Requests < 0 {
			return errors.New("a window is missing or negative")
		}
		for _, t := range w.Tallies {
			for _, counts := range []map[string]float64{t.Failed, t.Rejected, t.Unclear} {
				if t.Requests <= 0 || slices.ContainsFunc(slices.Collect(maps.Values(counts)), func(n float64) bool { return n < 0 }) {
					return errors.New("a count of requests is missing or negative")
				}
			}
		}
		for _, p := range w.Profiles {
			if p == nil || p.Wall < 0 || p.Work < 0 || p.Quantum < 0 {
				return errors.New("a profile is missing or negative")
			}
			for _, weight := range p.Weights {
				if weight < 0 {
					return errors.New("a weight is negative")
				}
			}
		}
	}
	return nil
}
