package load

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
)

// A script is a connection that delivers a text, some bytes at a time.
type script struct {
	net.Conn
	text *strings.Reader
	step int
}

func (s script) Read(p []byte) (int, error) { return s.text.Read(p[:min(len(p), s.step)]) }

// replies reads all the responses in a text.
func replies(r *request, text string, step int, precedents bool) (all []string) {
	var w wire
	w.attach(script{text: strings.NewReader(text), step: step})
	for {
		if w.parsed = 0; !precedents {
			r.precedent.Store(nil)
		}
		answer, err := w.receive(r)
		if err != nil {
			return append(all, string(classify(err)))
		}
		all = append(all, fmt.Sprint(answer.status, answer.size, answer.last))
	}
}

// Going by a precedent must give just what net/http's parser does.
func FuzzPrecedent(f *testing.F) {
	const ok = "HTTP/1.1 200 OK\r\n"
	for _, text := range []string{
		ok + "Content-Length: 2\r\n\r\nhi",
		ok + "Content-Length: 5000\r\n\r\n" + strings.Repeat("x", 5000),
		ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
		"HTTP/1.1 100 Continue\r\n\r\n" + ok + "Content-Length: 0\r\n\r\n",
		"HTTP/1.1 200 OK\nContent-Length: 4\n\n\r\n\r\n",
		"HTTP/1.1 304 Not Modified\r\nContent-Length: 7\r\nConnection: close\r\n\r\n",
		ok + "\r\nto the end",
	} {
		f.Add(text, text[:len(text)-1], uint16(4095), false)
		f.Add(text, ok, uint16(50), true)
	}
	f.Fuzz(func(t *testing.T, a, b string, step uint16, head bool) {
		r := newTarget(t, Spec{Method: map[bool]string{true: "HEAD"}[head]}, "http://127.0.0.1:1").requests[0]
		text := a + a + b + a + b
		want := replies(r, text, int(step)+1, false)
		if got := replies(r, text, int(step)+1, true); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestLikeResponsesAreParsedOnce(t *testing.T) {
	r := newTarget(t, Spec{}, "http://127.0.0.1:1").requests[0]
	var w wire
	w.attach(script{text: strings.NewReader(strings.Repeat("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi", 9)), step: 4096})
	n := 0
	for answer, err := w.receive(r); err != io.EOF; answer, err = w.receive(r) { //nolint:errorlint // it is not wrapped
		if n++; err != nil || answer.size != 2 {
			t.Fatalf("got %+v, %v", answer, err)
		}
	}
	if n != 9 || w.parsed != 1 {
		t.Errorf("%d of %d responses were parsed, want 1 of 9", w.parsed, n)
	}
}
