//go:build !linux

package watch

import "errors"

type fileID struct{}

func identify(string) (fileID, error) { return fileID{}, errors.ErrUnsupported }
