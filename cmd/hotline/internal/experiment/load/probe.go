package load

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// A Sighting is what a few trial requests show about a server.
type Sighting struct {
	Latency time.Duration // the mean, with no other load
	Local   bool          // its address is one of this machine's
}

// A ProbeError says why a server cannot be put under load.
type ProbeError struct {
	// Starting means that the failure may only be because the server is still starting.
	Starting bool
	text     string
}

func (e *ProbeError) Error() string { return e.text }

// Probe checks that the first few URLs get good responses, and learns an HTTP/2
// server's limit on streams. It must not run beside other uses of the Target.
func (t *Target) Probe(ctx context.Context) (Sighting, error) {
	const urls, tries, enough = 16, 3, 3 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	d := &dialer{Target: t, ctx: ctx}
	c := d.newConn()
	defer c.close()
	var total, count time.Duration
	for start := time.Now(); count < urls && time.Since(start) < enough; count++ {
		if count >= tries && int(count) >= len(t.requests) {
			break
		}
		r := t.requests[int(count)%len(t.requests)]
		// A server that fails now and then is still worth loading.
		for try := 1; ; try++ {
			sent := clock()
			answer, err := c.do(r, time.Now().Add(t.spec.Timeout))
			if err == nil && t.accepts(answer.status) {
				total += clock() - sent
				break
			} else if ctx.Err() != nil {
				return Sighting{}, ctx.Err()
			} else if try == tries || err != nil && classify(err) == Timeout {
				return Sighting{}, t.explain(r, answer, err)
			}
		}
	}
	if t.spec.HTTP2 {
		t.maxStreams = cmp.Or(newMultiplexed(d).streamLimit(), streams)
	}
	return Sighting{Latency: total / count, Local: isLocal(d.remote.Load().IP)}, nil
}

func isLocal(ip net.IP) bool {
	addrs, _ := net.InterfaceAddrs() // without them, loopback is still known
	for _, addr := range addrs {
		if own, ok := addr.(*net.IPNet); ok && own.IP.Equal(ip) {
			return true
		}
	}
	return ip.IsLoopback()
}

// explain turns the outcome of a failed request into its cause and the next step.
func (t *Target) explain(r *request, answer reply, err error) *ProbeError {
	e := new(ProbeError)
	if err == nil {
		e.text, e.Starting = t.explainStatus(r, answer), answer.status >= http.StatusInternalServerError
	} else {
		f := classify(err)
		e.text, e.Starting = t.explainFailure(f, err), f == Connect || f == Closed || f == Timeout
	}
	if e.text = t.Origin() + " " + e.text; len(t.requests) > 1 {
		e.text = r.where + ": " + e.text
	}
	return e
}

func (t *Target) explainStatus(r *request, answer reply) string {
	status := strings.TrimSpace(fmt.Sprintf("%d %s", answer.status, http.StatusText(answer.status)))
	accept := fmt.Sprintf("or add -status %d if that is the answer to measure", answer.status)
	switch location := answer.header.Get("Location"); {
	case answer.status/100 == 3 && location != "":
		to := "another of its paths"
		if u, err := r.std.URL.Parse(location); err != nil || u.Scheme != t.origin.Scheme || u.Host != t.origin.Host {
			to = "another scheme, host or port"
		}
		return fmt.Sprintf("redirects (%s) to %s, and hotline follows no redirect: give the final URL, which 'curl -i' shows, %s", status, to, accept)
	case answer.status == http.StatusUnauthorized || answer.status == http.StatusForbidden:
		return fmt.Sprintf("answers %s: pass credentials with -H, %s", status, accept)
	case answer.status == http.StatusBadRequest && t.tls == nil:
		return fmt.Sprintf("answers %s: check the request and whether the server wants https, %s", status, accept)
	}
	return fmt.Sprintf("answers %s: check the server, the URL and the method, %s", status, accept)
}

func (t *Target) explainFailure(f Failure, err error) string {
	switch {
	case f == Timeout:
		return fmt.Sprintf("did not answer within %v: check the server, or allow more with -timeout", t.spec.Timeout)
	case f == Exhausted:
		return fmt.Sprintf("cannot be reached, because hotline has no file descriptor or port left (%v): raise 'ulimit -n'", cause(err))
	case f == Connect:
		return fmt.Sprintf("cannot be reached (%v): check the address, and that the server is running", cause(err))
	case f == TooLarge:
		return fmt.Sprintf("sends a response over the limit of %d MiB, or %d MiB of headers: choose a smaller one", maxBody>>20, maxHeader>>20)
	case errors.As(err, new(tls.RecordHeaderError)):
		return "does not speak TLS: try http://"
	case errors.As(err, new(x509.HostnameError)):
		return "has a certificate for another name: use that name in the URL, or skip the check with -insecure"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "has a certificate from an unknown authority: trust it with -cacert FILE, or skip the check with -insecure"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "has a certificate that has expired or is otherwise not valid: renew it, or skip the check with -insecure"
	case f == Handshake:
		return fmt.Sprintf("failed the TLS handshake (%v): check that it speaks TLS 1.2 or later, and wants no client certificate", cause(err))
	case t.spec.HTTP2:
		return "does not answer in HTTP/2: leave out -http2, or check whether it wants https"
	case f == Closed:
		return "closed the connection without a whole response: see its log, and check whether it wants https"
	}
	return "does not answer in HTTP/1.1: check the port, and whether it wants https or -http2"
}

// cause strips a network error of its operation and addresses.
func cause(err error) error {
	if e, ok := errors.AsType[*os.SyscallError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New(e.Err)
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return e.Err
	}
	return err
}
