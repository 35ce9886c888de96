package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// .ci/install unpacks and runs a real .tar.gz.
func TestZip(t *testing.T) {
	var buf bytes.Buffer
	if err := writeZip(&buf, "top", []file{{"docs/a.md", 0o644, []byte("text")}}); err != nil {
		t.Fatal(err)
	}
	r, err := zip.NewReader(bytes.NewReader(buf.Bytes()), int64(buf.Len()))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(r, "top/docs/a.md"); string(got) != "text" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNotices(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "with a space")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	linked := strings.Repeat("example.com/m "+dir+"\n\n", 2)
	if _, err := notices(linked); err == nil || !strings.Contains(err.Error(), "example.com/m has no licence") {
		t.Errorf("without a licence: %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "LICENSE.txt"), []byte("terms"), 0o666); err != nil {
		t.Fatal(err)
	}
	if got, err := notices(linked); string(got) != "==== example.com/m: LICENSE.txt\n\nterms\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRefusesABadVersion(t *testing.T) {
	for _, version := range []string{"", "1.2.3", "v1 -X main.x=y"} {
		if err := release(version, nil, t.TempDir()); err == nil || !strings.Contains(err.Error(), "is not a version") {
			t.Errorf("%q: %v", version, err)
		}
	}
}
