package baseline

import (
	"strings"
	"testing"
)

func TestAnotherGoReleaseIsNamed(t *testing.T) {
	r := accepted()
	r.Recording.Runs[0].GoVersion = "go1.25.7"
	if drift := read(t).Drift(r); drift != "" {
		t.Errorf("a file that names no release: %s", drift)
	}
	b, err := Accept(r, read(t))
	if err == nil {
		b, err = parse("file", []byte(encoded(t, b)))
	}
	if err != nil {
		t.Fatal(err)
	}
	for release, differs := range map[string]bool{"go1.25.9": false, "go1.26.1": true, "": false} {
		r.Recording.Runs[0].GoVersion = release
		if drift := b.Drift(r); strings.Contains(drift, "written with go1.25 ") != differs {
			t.Errorf("%s: %q", release, drift)
		}
	}
	r.Recording.Runs[0].GoVersion = "go1.26.1"
	if b, err = Accept(r, b); err != nil {
		t.Fatal(err)
	}
	if text := encoded(t, b); !strings.Contains(text, "\n# Written with go1.26\n") || strings.Contains(text, "go1.25") {
		t.Error(text)
	}
}
