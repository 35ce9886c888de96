package terminal

import (
	"regexp"
	"runtime"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@+=:,./-]+$`)

// Quote returns word as this system's shells must be given it, for a command that
// the user is to paste. A word with no special character is unchanged.
func Quote(word string) string {
	// cmd.exe keeps single quotes. Double ones serve PowerShell too, unless
	// either would expand something within them.
	if runtime.GOOS == "windows" && !plainWord.MatchString(word) && !expands.MatchString(word) {
		return `"` + word + `"`
	}
	return QuotePOSIX(word)
}

var expands = regexp.MustCompile(`["%\x60]|\$[^/]|\\$`)

// QuotePOSIX is [Quote] for a POSIX shell.
func QuotePOSIX(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
