package text

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
)

// ErrUnset matches the error of [ExpandURL].
var ErrUnset = errors.New("the URL names an environment variable that is not set")

var variable = regexp.MustCompile(`\$\{\w+\}`)

// ExpandURL replaces each ${NAME} by that environment variable, escaped, so that a
// secret need not be on the command line, where other users can read it.
func ExpandURL(raw string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(raw, func(name string) string {
		value, ok := os.LookupEnv(name[2 : len(name)-1])
		if !ok {
			err = fmt.Errorf("%w: %s", ErrUnset, name)
		}
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	})
	return expanded, err
}
