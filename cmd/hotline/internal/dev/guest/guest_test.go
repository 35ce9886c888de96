package main

import (
	"bytes"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestRelay(t *testing.T) {
	for _, c := range []struct {
		console, output string
		status          int
		ok              bool
	}{
		{"PASS\r\nMARK 0\r\nreboot\r\n", "PASS\n", 0, true},
		{"no newlineMARK 1\r\n", "no newline", 1, true},
		{"PASS\r\nKernel panic\r\n", "PASS\nKernel panic\n", 0, false},
		{"MARK 1", "", 0, false}, // cut short: it could have been 12
	} {
		var out strings.Builder
		status, err := relay(&out, strings.NewReader(c.console), "MARK")
		if out.String() != c.output || status != c.status || (err == nil) != c.ok {
			t.Errorf("relay(%q) wrote %q and returned %d, %v", c.console, out.String(), status, err)
		}
	}
}

func TestNeeds(t *testing.T) {
	var n needs
	if err := n.parse("package p\r\n//guest:build a ./b\r\n// //guest:build c\r\n//guest:odd\r\n"); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(n.programs, []string{"a", "./b"}) || len(n.shapes) != 1 {
		t.Errorf("needs = %+v", n)
	}
	for _, bad := range []string{"//guest:build", "//guest:biuld a", "//guest:odd x"} {
		if err := n.parse(bad); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("parse(%q) = %v, want an error that quotes it", bad, err)
		}
	}
}

func FuzzConsoleAndNeeds(f *testing.F) {
	f.Add("//guest:build a\nMARK 3\n")
	f.Fuzz(func(t *testing.T, text string) {
		_ = new(needs).parse(text)
		if _, err := relay(io.Discard, strings.NewReader(text), "MARK"); err == nil && !strings.Contains(text, "MARK") {
			t.Error("a status without the marker")
		}
	})
}

func TestImageIsCpio(t *testing.T) {
	if _, err := exec.LookPath("cpio"); err != nil {
		t.Skip("needs cpio")
	}
	var archive bytes.Buffer
	image := newImage(&archive)
	image.file("/a/b/one", []byte("1"))
	image.file("/a/three", []byte("333"))
	if err := image.close(); err != nil {
		t.Fatal(err)
	}
	list := exec.Command("cpio", "--list")
	list.Stdin = &archive
	out, err := list.Output()
	if want := "/tmp\n/a\n/a/b\n/a/b/one\n/a/three\n"; err != nil || string(out) != want {
		t.Errorf("cpio lists %q, %v; want %q", out, err, want)
	}
}
