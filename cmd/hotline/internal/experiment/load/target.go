// Package load sends HTTP requests to one server, from a fixed number of
// clients or at a fixed rate, and times the responses.
//
// Any part of a request may be a credential, so of a URL only the scheme and
// host ever reach a message, and nothing that a server answers is quoted. The
// package connects to that host alone: it follows no redirect and uses no proxy.
package load

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A Spec describes the requests to send, and how to send them.
type Spec struct {
	URLs    []Line // each "URL" or "METHOD URL"; after the first, a path will do
	Headers []Line // each "Name: value"
	Method  string // of the URLs that name none; empty means GET, or POST with a body
	Body    []byte // for the requests whose method is Method, or neither GET nor HEAD

	Statuses []int         // of a good response; empty means 2xx and 304
	Timeout  time.Duration // for one request, from when it is sent

	HTTP2    bool
	Close    bool // use a new connection for each request
	Pipeline int  // how many HTTP/1.1 requests a connection may have in flight

	Roots    []byte // PEM certificates to trust beside the system's
	Insecure bool   // trust any certificate
}

// A Target is a server and the requests for it, ready to send.
type Target struct {
	spec     Spec
	origin   url.URL       // only the scheme and host
	address  string        // host and port
	user     *url.Userinfo // of the first URL
	tls      *tls.Config
	requests []*request
	secrets  []string

	maxStreams int // on an HTTP/2 connection
}

// A request is one of a Target's, in the form that each protocol needs.
type request struct {
	where string
	std   *http.Request // without its body
	body  []byte
	// HTTP/1.1's first line, and what follows it, which similar requests share.
	line, rest []byte
	precedent  atomic.Pointer[precedent]
}

// New checks a Spec.
func New(spec Spec) (*Target, error) {
	switch {
	case len(spec.URLs) == 0:
		return nil, errors.New("there is no URL to request")
	case spec.Pipeline > 1 && spec.HTTP2:
		return nil, errors.New("-pipeline is for HTTP/1.1; HTTP/2 always shares its connections, and -pool says how many")
	case spec.Close && (spec.HTTP2 || spec.Pipeline > 1):
		return nil, errors.New("-keepalive=false ends a connection after one request, so it cannot go with -http2 or -pipeline")
	}
	t := &Target{spec: spec, maxStreams: streams}
	header, err := t.parseHeaders()
	if err != nil {
		return nil, err
	}
	rests := map[string][]byte{}
	for _, line := range spec.URLs {
		r, err := t.parseRequest(line, header)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", line.Where, err)
		}
		like := r.std.Method + " " + r.std.Header.Get("Authorization")
		if rests[like] == nil {
			rests[like] = encodeRest(r, spec.Close)
		}
		r.line, r.rest = fmt.Appendf(nil, "%s %s HTTP/1.1\r\n", r.std.Method, r.std.URL.RequestURI()), rests[like]
		t.requests = append(t.requests, r)
	}
	return t, t.configureTLS()
}

// ownHeaders frame a message or change the protocol.
var ownHeaders = []string{"Connection", "Content-Length", "Expect", "Transfer-Encoding", "Upgrade"}

func (t *Target) parseHeaders() (http.Header, error) {
	header := http.Header{}
	for _, line := range t.spec.Headers {
		name, value, ok := strings.Cut(line.Text, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		switch {
		case !ok || !isToken(name):
			return nil, fmt.Errorf("%s: want a header such as 'Accept: text/html'", line.Where)
		case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
			return nil, fmt.Errorf("%s: the value holds a line break or another control character", line.Where)
		case slices.Contains(ownHeaders, name):
			return nil, fmt.Errorf("%s: hotline decides on %s itself, from -body, -keepalive and -http2", line.Where, name)
		}
		header.Add(name, value)
		t.secrets = append(t.secrets, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;,=", r) })...)
	}
	if header["User-Agent"] == nil {
		header.Set("User-Agent", "hotline")
	}
	return header, nil
}

func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) })
}

func (t *Target) parseRequest(line Line, header http.Header) (*request, error) {
	usual := http.MethodGet
	if len(t.spec.Body) > 0 {
		usual = http.MethodPost
	}
	usual = strings.ToUpper(cmp.Or(t.spec.Method, usual))
	method, text := usual, strings.TrimSpace(line.Text)
	if i := strings.IndexAny(text, " \t"); i > 0 && isToken(text[:i]) {
		method, text = strings.ToUpper(text[:i]), strings.TrimSpace(text[i:])
	}
	if !isToken(method) || method == http.MethodConnect {
		return nil, errors.New("want a method such as GET or POST")
	}
	u, err := t.parseURL(text)
	if err != nil {
		return nil, err
	}
	if user := u.User; user != nil && header["Authorization"] == nil {
		password, _ := user.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		header = header.Clone()
		header.Set("Authorization", "Basic "+basic)
		t.secrets = append(t.secrets, password, basic)
	}
	u.User = nil
	t.secrets = append(t.secrets, u.RequestURI(), u.Path)
	for _, values := range u.Query() {
		t.secrets = append(t.secrets, values...)
	}
	r := &request{where: line.Where, std: &http.Request{Method: method, URL: u, Host: cmp.Or(header.Get("Host"), u.Host), Header: header}}
	if method == usual || method != http.MethodGet && method != http.MethodHead {
		r.body = t.spec.Body
	}
	return r, nil
}

// parseURL takes the server from the first URL, and holds the others to it.
func (t *Target) parseURL(text string) (*url.URL, error) {
	if strings.HasPrefix(text, "/") && t.requests != nil {
		text = (&url.URL{Scheme: t.origin.Scheme, User: t.user, Host: t.origin.Host}).String() + text
	}
	// The error of url.Parse would quote the URL.
	u, err := url.Parse(strings.ReplaceAll(text, " ", "%20"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("want a URL such as http://localhost:8080/items")
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, errors.New("want a port from 1 to 65535")
	}
	address := net.JoinHostPort(strings.ToLower(u.Hostname()), port)
	if t.requests == nil {
		t.origin, t.address, t.user = url.URL{Scheme: u.Scheme, Host: u.Host}, address, u.User
	} else if u.Scheme != t.origin.Scheme || address != t.address {
		return nil, fmt.Errorf("it is not on %s, as the first URL is: a sweep loads one server", t.Origin())
	}
	return u, nil
}

// encodeRest returns what follows the first line of an HTTP/1.1 request.
func encodeRest(r *request, last bool) []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "Host: %s\r\n", r.std.Host)
	_ = r.std.Header.WriteSubset(&b, map[string]bool{"Host": true}) // a Buffer does not fail
	if len(r.body) > 0 || slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.std.Method) {
		fmt.Fprintf(&b, "Content-Length: %d\r\n", len(r.body))
	}
	if last {
		b.WriteString("Connection: close\r\n")
	}
	b.WriteString("\r\n")
	b.Write(r.body)
	return b.Bytes()
}

func (t *Target) configureTLS() error {
	if t.origin.Scheme == "http" {
		if t.spec.Roots != nil || t.spec.Insecure {
			return errors.New("-cacert and -insecure are for an https URL")
		}
		return nil
	}
	t.tls = &tls.Config{ServerName: t.origin.Hostname(), InsecureSkipVerify: t.spec.Insecure, NextProtos: []string{"http/1.1"}}
	if t.spec.HTTP2 {
		// With h2 alone, a server that lacks it would just fail the handshake.
		t.tls.NextProtos = []string{"h2", "http/1.1"}
	}
	if t.spec.Roots == nil {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if t.tls.RootCAs = roots; !roots.AppendCertsFromPEM(t.spec.Roots) {
		return errors.New("-cacert: the file holds no certificate in PEM form, which starts with -----BEGIN CERTIFICATE-----")
	}
	return nil
}

// Origin returns the server's scheme and host, which are safe to show.
func (t *Target) Origin() string { return t.origin.String() }

// Address returns the server's host and port.
func (t *Target) Address() string { return t.address }

// URLs returns how many requests take turns.
func (t *Target) URLs() int { return len(t.requests) }

// Pipeline returns how many HTTP/1.1 requests a connection may have in flight.
func (t *Target) Pipeline() int { return max(1, t.spec.Pipeline) }

// Protocol says in words how the requests travel.
func (t *Target) Protocol() string {
	switch {
	case t.spec.HTTP2:
		return "HTTP/2"
	case t.spec.Close:
		return "HTTP/1.1 without keep-alive"
	case t.spec.Pipeline > 1:
		return fmt.Sprintf("HTTP/1.1 pipelined %d deep", t.spec.Pipeline)
	}
	return "HTTP/1.1"
}

// Redact blanks the requests' paths, queries, passwords and header values in
// text, such as a server's log. Words too short to be credentials stay.
func (t *Target) Redact(text string) string {
	const shortest = 4
	secrets := append(slices.Clone(t.secrets), string(t.spec.Body))
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, "...")
		}
	}
	return text
}

func (t *Target) accepts(status int) bool {
	if len(t.spec.Statuses) > 0 {
		return slices.Contains(t.spec.Statuses, status)
	}
	return status/100 == 2 || status == http.StatusNotModified
}
