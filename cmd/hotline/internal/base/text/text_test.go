package text

import (
	"strings"
	"testing"
	"time"
)

func TestFormats(t *testing.T) {
	letters := strings.Fields("a b c d e")
	for i, c := range [][2]string{
		{Digits(0.001234, 2), "0.0012"},
		{Digits(1234567, 2), "1200000"},
		{Number(1.2345), "1.23"},
		{Number(99.96), "100"},
		{Number(-12345.6), "-12346"},
		{Times(1.5), "1.50x"},
		{Percent(0), "0%"},
		{Percent(0.0534), "5.3%"},
		{Percent(1.234), "123%"},
		{Count(2e7), "20.00M"},
		{ShortCount(0.5), "0.5"},
		{ShortCount(1000), "1k"},
		{ShortCount(999_999), "1M"},
		{Rate(3.3e6), "3.3M/s"},
		{Comma(1234567), "1,234,567"},
		{Bytes(0), "0 B"},
		{Bytes(100 << 10), "100 KiB"},
		{Bytes(10 << 10), "10 KiB"},
		{Bytes(-1.25 * (1 << 20)), "-1.25 MiB"},
		{Duration(1234*time.Microsecond, 2), "1.2ms"},
		{CPUs(1.001), "1 CPU"},
		{CPUs(0.254), "0.25 CPUs"},
		{CPUs(100), "100 CPUs"},
		{Plural(1, "core"), "1 core"},
		{Plural(2, "process"), "2 processes"},
		{Plural(0, "CPU"), "0 CPUs"},
		{List(nil, 3), ""},
		{List(letters[:3], 3), "a, b and c"},
		{List(letters, 3), "a, b and 3 more"},
		{strings.Join(letters, ""), "abcde"},
		{Capitalize(""), ""},
		{Capitalize("élan"), "Élan"},
		{Sentence("Done."), "Done."},
		{Paragraph("µµ bb cc toolongaword", "- ", "  ", 7), "- µµ bb\n  cc\n  toolongaword\n"},
		{Paragraph("if x {\n\ty()", "- ", "  ", 5), "- if x {\n  \ty()\n"},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %q, want %q", i, c[0], c[1])
		}
	}
}
