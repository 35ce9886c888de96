package scale

import (
	"strings"
	"testing"
)

func TestTooManyLinesOrResultsAreRefused(t *testing.T) {
	for want, text := range map[string]string{
		"2000000 lines":  strings.Repeat("{\r", maxLines+1),
		"200000 results": strings.Repeat("BenchmarkA 1 1 ns/op\n", maxResults+1),
	} {
		if _, err := ReadText("-", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
