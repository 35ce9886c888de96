package load

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestProbeNamesTheCauseAndNoCredential(t *testing.T) {
	const secret = "s3cret"
	elsewhere := newSite(t, false, func(http.ResponseWriter, *http.Request) {})
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		t.Setenv(name, elsewhere.URL)
	}
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, elsewhere.URL+"/"+secret, http.StatusMovedPermanently)
		case "/here":
			http.Redirect(w, r, "/"+secret, http.StatusFound)
		case "/locked":
			http.Error(w, secret, http.StatusUnauthorized)
		case "/slow":
			<-r.Context().Done()
		}
	}
	plain, secure := newSite(t, false, handler), newSite(t, true, handler)
	says := func(text string, endless string) string {
		return rawSite(t, func(c net.Conn, in *bufio.Reader) {
			_, _ = http.ReadRequest(in)
			for _, err := io.WriteString(c, text); err == nil && endless != ""; {
				_, err = io.WriteString(c, endless)
			}
		})
	}
	down := newSite(t, false, handler)
	down.Close()
	for _, c := range []struct {
		url  string
		spec Spec
		want string // empty for success
	}{
		{plain.URL, Spec{}, ""},
		{secure.URL, Spec{Insecure: true}, ""},
		{plain.URL + "/here", Spec{Statuses: []int{302}}, ""},
		{says("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.0 200 OK\r\n\r\nuntil the end", ""), Spec{}, ""},
		{down.URL, Spec{}, "cannot be reached"},
		{plain.URL + "/away", Spec{}, "redirects (301 Moved Permanently) to another scheme, host or port"},
		{plain.URL + "/here", Spec{HTTP2: true}, "to another of its paths"},
		{plain.URL + "/locked", Spec{}, "pass credentials with -H"},
		{plain.URL + "/slow", Spec{Timeout: 20 * time.Millisecond}, "did not answer within 20ms"},
		{secure.URL, Spec{}, "trust it with -cacert"},
		{secure.URL, Spec{HTTP2: true}, "trust it with -cacert"},
		{strings.Replace(secure.URL, "https", "http", 1), Spec{}, "wants https"},
		{strings.Replace(plain.URL, "http", "https", 1), Spec{}, "does not speak TLS"},
		{says(secret+" ready\r\n", ""), Spec{}, "does not answer in HTTP/1.1"},
		{says("HTTP/1.1 400 Bad Request\r\n\r\n", ""), Spec{HTTP2: true}, "does not answer in HTTP/2"},
		{says("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort", ""), Spec{}, "without a whole response"},
		{says("HTTP/1.1 200 OK\r\nX: ", strings.Repeat("x", 1<<16)), Spec{}, "over the limit"},
		{says("HTTP/1.1 200 OK\r\n\r\n", strings.Repeat("x", 1<<20)), Spec{}, "over the limit of 64 MiB"},
	} {
		c.spec.Headers = Lines("h", "X-Key: "+secret)
		seen, err := newTarget(t, c.spec, strings.Replace(c.url, "//", "//ann:"+secret+"@", 1)+"?key="+secret).Probe(t.Context())
		if text := fmt.Sprint(err); (err == nil) != (c.want == "") || !strings.Contains(text, c.want) || strings.Contains(text, secret) {
			t.Errorf("%s: got %v, want %q", c.url, err, c.want)
		} else if err == nil && (!seen.Local || seen.Latency <= 0) {
			t.Errorf("%s: saw %+v", c.url, seen)
		}
	}
	if n := elsewhere.conns.Load(); n > 0 {
		t.Errorf("%d connections went to the proxy or the redirect's target", n)
	}
}

func TestProbeForgivesAnOccasionalFailure(t *testing.T) {
	var n atomic.Int64
	s := newSite(t, false, func(w http.ResponseWriter, _ *http.Request) {
		if n.Add(1)%2 == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	if _, err := newTarget(t, Spec{}, s.URL).Probe(t.Context()); err != nil {
		t.Error(err)
	}
}
