package load

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestBadSpecs(t *testing.T) {
	const good = "http://127.0.0.1:1/s3cret"
	for _, c := range []struct {
		urls, header string
		spec         Spec
		want         string
	}{
		{"# nothing\n\n", "", Spec{}, "there is no URL"},
		{"localhost:80/s3cret", "", Spec{}, "urls:1: want a URL"},
		{"/s3cret", "", Spec{}, "urls:1: want a URL"},
		{"http://ann:s3cret@[", "", Spec{}, "want a URL"},
		{"http://127.0.0.1:99999/s3cret", "", Spec{}, "want a port"},
		{good + "\n\nhttp://127.0.0.1:2/s3cret", "", Spec{}, "urls:3: it is not on http://127.0.0.1:1"},
		{good, "", Spec{Method: "G T"}, "want a method"},
		{good, "Bearer s3cret", Spec{}, "-H: want a header"},
		{good, "X-Key: s3cret\r\nEvil: 1", Spec{}, "line break"},
		{good, "content-length: 3", Spec{}, "decides on Content-Length itself"},
		{good, "", Spec{HTTP2: true, Pipeline: 2}, "-pipeline is for HTTP/1.1"},
		{good, "", Spec{HTTP2: true, Close: true}, "cannot go with"},
		{good, "", Spec{Insecure: true}, "for an https URL"},
		{"https://127.0.0.1:1", "", Spec{Roots: []byte("s3cret")}, "no certificate in PEM form"},
	} {
		if c.spec.URLs = Lines("urls", c.urls); c.header != "" {
			c.spec.Headers = []Line{{"-H", c.header}}
		}
		if _, err := New(c.spec); !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%q, %q: got %v, want %q", c.urls, c.header, err, c.want)
		}
	}
}

func TestRedact(t *testing.T) {
	target := newTarget(t, Spec{Headers: Lines("h", "Cookie: a=crumb; id=biscuit\nX-Key: Bearer token")}, "http://ann:hunter2@127.0.0.1:1/hooks/private?key=open%2Fsesame")
	got := target.Redact("no key open/sesame in /hooks/private for hunter2 (YW5uOmh1bnRlcjI=), token, biscuit")
	if want := "no key ... in ... for ... (...), ..., ..."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Whatever New accepts must go out as exactly one request.
func FuzzRequest(f *testing.F) {
	f.Add("PUT http://ann:pw@shop:80/a b?c=d#e", "X-Tag: 1", "body")
	f.Add("https://[::1]/%41", "Host: shop", "")
	f.Fuzz(func(t *testing.T, url, header, body string) {
		target, err := New(Spec{URLs: []Line{{"u", url}}, Headers: []Line{{"h", header}}, Body: []byte(body)})
		if err != nil {
			return
		}
		r := target.requests[0]
		in := bufio.NewReader(bytes.NewReader(slices.Concat(r.line, r.rest)))
		sent, err := http.ReadRequest(in)
		if err != nil {
			t.Fatalf("%v in %q%q", err, r.line, r.rest)
		}
		got, _ := io.ReadAll(sent.Body)
		if rest, _ := io.ReadAll(in); !bytes.Equal(got, r.body) || len(rest) > 0 {
			t.Errorf("body %q and then %q, want %q", got, rest, r.body)
		}
	})
}
