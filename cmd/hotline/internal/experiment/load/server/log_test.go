package server

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestLogStaysSmallAndKeepsItsEnd(t *testing.T) {
	l, err := newLog()
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	for round := range 2 {
		fmt.Fprintln(l.appender, strings.Repeat("x", maxLog))
		for deadline := time.Now().Add(time.Minute); l.size() > 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the log still has %d bytes", l.size())
			}
		}
		fmt.Fprintln(l.appender, "round", round)
		if got, want := l.tail(), fmt.Sprint("round ", round); got != want || l.size() > tailSize {
			t.Errorf("the log has %d bytes and ends in %.40q, want %q", l.size(), got, want)
		}
	}
}
