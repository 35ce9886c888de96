package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"
)

// Plural formats a number of things: "1 core", "2 processes". The noun is a
// regular English one, in the singular.
func Plural(n int, noun string) string { return english.Plural(n, noun, "") }

// List joins items for a sentence: "a, b and c". The list has at most limit
// parts, which must be two or more: "a, b and 5 more" has three.
func List(items []string, limit int) string {
	if len(items) > limit {
		named := limit - 1
		items = append(items[:named:named], fmt.Sprint(len(items)-named, " more"))
	}
	return english.WordSeries(items, "and")
}

// Capitalize makes the first letter of s a capital.
func Capitalize(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if !unicode.IsLower(first) {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// Sentence ends s with a full stop, unless it has one.
func Sentence(s string) string { return strings.TrimSuffix(s, ".") + "." }

// Wrap breaks s between words into lines of at most width characters. A longer
// word gets a line of its own.
func Wrap(s string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(s) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// Paragraph wraps s to width and ends it with a newline. The first line starts
// with first and the others with rest, which should be as wide. Text that has
// line breaks of its own, such as code, keeps them and is not wrapped.
func Paragraph(s, first, rest string, width int) string {
	lines := strings.Split(s, "\n")
	if len(lines) == 1 {
		lines = Wrap(s, width-utf8.RuneCountInString(rest))
	}
	return first + strings.Join(lines, "\n"+rest) + "\n"
}
