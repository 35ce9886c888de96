package text

import (
	"regexp"
	"strings"
)

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<|&#~$!@]|://")

// Markdown keeps s on one line, and from being read as markup, a link or a mention.
func Markdown(s string) string {
	return strings.NewReplacer(`\@`, "@\u200b", "\n", " ", "\r", " ").Replace(markup.ReplaceAllString(s, `\$0`))
}
