package terminal

import "testing"

func TestQuote(t *testing.T) {
	for word, want := range map[string]string{"./pkg": "./pkg", "": "''", "^Get$": "'^Get$'", "it's": `'it'\''s'`, "a\n": "'a\n'"} {
		if got := Quote(word); got != want {
			t.Errorf("Quote(%q) = %s, want %s", word, got, want)
		}
	}
}
