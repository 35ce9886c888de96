package terminal

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@+=:,./-]+$`)

// Quote returns word as a POSIX shell must be given it, for a command that the
// user is to paste. A word with no special character is unchanged.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
