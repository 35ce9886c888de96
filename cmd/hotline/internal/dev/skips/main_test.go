package main

import (
	"io"
	"strings"
	"testing"
)

const (
	passes = `{"Action":"output","Package":"p","Test":"TestA","Output":"chatter\n"}
{"Action":"pass","Package":"p","Test":"TestA"}
`
	skips = `{"Action":"output","Package":"p","Test":"TestB","Output":"    b_test.go:1: needs a guest\n"}
{"Action":"output","Package":"p","Test":"TestB","Output":"    b_test.go:2: no disk\n"}
{"Action":"output","Package":"p","Test":"TestB","Output":"--- SKIP: TestB (0.00s)\n"}
{"Action":"skip","Package":"p","Test":"TestB"}
`
	crashes = `{"Action":"output","Package":"p","Test":"TestC","Output":"panic: oops\n"}
{"Action":"fail","Package":"p"}
`
)

func TestCheck(t *testing.T) {
	for _, c := range []struct{ events, list, prints, fault string }{
		{passes, "", "1 tests passed", ""},
		{passes + skips, "# A reason.\r\n^p.TestB: no disk$\r\n", "skip p.TestB: no disk\n", ""},
		{passes + skips, "# A reason.\nneeds a guest\n", "", "not on the list: p.TestB: no disk"},
		{passes + crashes, "", "panic: oops", "failed: p"},
		{"go: no packages\n", "", "go: no packages", "no test passed"},
	} {
		allowed, err := parseList(c.list)
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		err = check(&out, strings.NewReader(c.events), allowed)
		if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("error %v, want %q", err, c.fault)
		}
		if !strings.Contains(out.String(), c.prints) || strings.Contains(out.String(), "chatter") {
			t.Errorf("printed %q, want %q and nothing from the test that passed", &out, c.prints)
		}
	}
}

func TestAnEntryNeedsAReason(t *testing.T) {
	if _, err := parseList("# A reason.\none\n\ntwo\n"); err == nil || !strings.Contains(err.Error(), `"two"`) {
		t.Errorf("got %v", err)
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(passes+skips+crashes, "# A reason.\nguest")
	f.Fuzz(func(t *testing.T, events, list string) {
		allowed, _ := parseList(list)
		if check(io.Discard, strings.NewReader(events), allowed) == nil && !strings.Contains(events, "{") {
			t.Error("it passed without an event")
		}
	})
}
