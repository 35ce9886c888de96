package sbmpgen

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/bounded"
)

const (
	recordFormat = 1
	recordNote   = "Written by hotline gen. Commit it: it is all that remains of the older layouts."
)

// A record is the stored history of one type's layout.
type record struct {
	Format   int       `json:"format"`
	Note     string    `json:"note"`
	Type     string    `json:"type"`
	Versions []version `json:"versions"` // oldest first
}

type version struct {
	Number uint16    `json:"version"`
	Fields []*layout `json:"fields"`
}

func (v version) layout() *layout { return &layout{Kind: kindStruct, Fields: v.Fields} }

// parseRecord reads the record of the named type.
func parseRecord(data []byte, typeName string) (*record, error) {
	data = plainText(data)
	var r record
	if err := bounded.Unmarshal(data, &r); err != nil && r.Format <= recordFormat {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, err
	}
	switch {
	case r.Format > recordFormat:
		return nil, fmt.Errorf("it has format %d, which needs a newer hotline", r.Format)
	case r.Format < 1 || len(r.Versions) == 0:
		return nil, errors.New("it has no format number or no versions")
	case r.Type != typeName:
		return nil, fmt.Errorf("it is the record of %q, not of %s", r.Type, typeName)
	}
	var previous uint16
	for _, v := range r.Versions {
		if v.Number <= previous {
			return nil, fmt.Errorf("version %d is out of order: versions rise from 1", v.Number)
		}
		previous = v.Number
		if v.Fields == nil {
			return nil, fmt.Errorf("version %d has no list of fields", v.Number)
		}
		if err := v.layout().validate(typeName, new(int)); err != nil {
			return nil, fmt.Errorf("version %d: %w", v.Number, err)
		}
	}
	return &r, nil
}

// plainText undoes what editors and Git do to a file on Windows.
func plainText(data []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
}

func (r *record) marshal() ([]byte, error) {
	r.Format, r.Note = recordFormat, recordNote
	data, err := json.MarshalIndent(r, "", "\t")
	return append(data, '\n'), err
}

// admit records now as the layout of version number, and reports whether that
// version is new. It is an error if the version is recorded with another layout.
func (r *record) admit(number uint16, now *layout) (added bool, err error) {
	latest := 0
	if len(r.Versions) > 0 {
		latest = int(r.Versions[len(r.Versions)-1].Number)
	}
	if int(number) > latest {
		r.Versions = append(r.Versions, version{number, append([]*layout{}, now.Fields...)})
		return true, nil
	}
	i := slices.IndexFunc(r.Versions, func(v version) bool { return v.Number == number })
	if i < 0 {
		return false, fmt.Errorf("version %d of %s is not recorded, and a new version must be above the latest; use -version %d",
			number, r.Type, latest+1)
	}
	changes := differences(r.Type, r.Versions[i].layout(), now)
	if len(changes) == 0 {
		return false, nil
	}
	next := fmt.Sprintf("Use -version %d, so that messages already written can still be read.", latest+1)
	for _, v := range r.Versions {
		if len(differences(r.Type, v.layout(), now)) == 0 {
			next = fmt.Sprintf("It matches version %d: use -version %[1]d.", v.Number)
		}
	}
	return false, fmt.Errorf("%s has changed since version %d was recorded:\n\t%s\n%s", r.Type, number, strings.Join(changes, "\n\t"), next)
}
