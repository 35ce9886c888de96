// Package debugurl adds a service's net/http/pprof endpoints to a measurement.
//
// A URL may carry credentials in its user part, path or query. Only its scheme
// and host are ever put in a message or a recording, redirects are not
// followed, no proxy is used, and nothing that a server answers with is quoted.
package debugurl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

// A service is the root of a net/http/pprof handler.
type service struct {
	root   *url.URL
	client *http.Client
	absent string // what to do if an endpoint is not there
}

const pprofPath = "/debug/pprof"

func parseService(raw string) (*service, error) {
	raw, err := text.ExpandURL(strings.TrimSpace(raw))
	if err != nil {
		return nil, err
	}
	if !strings.Contains(raw, "://") {
		if strings.HasPrefix(raw, ":") {
			raw = "localhost" + raw
		}
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	// A parse error quotes the URL. And an "@" after the host means that a
	// password's "/", "?" or "#" has cut it short, leaving part of it as the host.
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" ||
		strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, errors.New("-debug-url must look like http://localhost:6060; percent-encode special characters in a password")
	}
	// Accept the server, the index page, or any one endpoint.
	if before, _, ok := strings.Cut(u.Path, pprofPath); ok || strings.Trim(u.Path, "/") == "" {
		u.Path, u.RawPath = strings.TrimSuffix(before, "/")+pprofPath, ""
	}
	query := u.Query()
	for _, name := range []string{"seconds", "debug", "gc"} {
		query.Del(name)
	}
	u.RawQuery, u.Fragment = query.Encode(), ""
	const register = `give the address that serves /debug/pprof/, or add import _ "net/http/pprof" to the service`
	return &service{root: u, absent: register, client: &http.Client{
		Transport:     new(http.Transport), // the default one obeys HTTP_PROXY
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// String returns the part of the URL that is safe to show.
func (s *service) String() string { return s.root.Scheme + "://" + s.root.Host }

// errDown marks the failures that a service which is still starting will outgrow.
var errDown = errors.New("nothing answers")

// get passes an endpoint's answer to read, and turns every failure into a
// message with its cure. param is empty or one "name=value".
func (s *service) get(ctx context.Context, timeout time.Duration, endpoint, param string, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	u := s.root.JoinPath(endpoint)
	u.RawQuery = strings.Trim(u.RawQuery+"&"+param, "&")
	err := s.fetch(ctx, u, endpoint, read)
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s took more than %v to serve %s: if it is overloaded, serve net/http/pprof from a listener of its own", s, timeout, endpoint)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return err
}

func (s *service) fetch(ctx context.Context, u *url.URL, endpoint string, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return fmt.Errorf("cannot make a request to %s", s)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return s.explain(err)
	}
	defer resp.Body.Close()
	if err := s.checkAnswer(resp, endpoint); err != nil {
		return err
	}
	if err := read(resp.Body); err != nil {
		return fmt.Errorf("%s served %s, but it cannot be used: %w", s, endpoint, err)
	}
	return nil
}

func (s *service) explain(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // without the URL
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "dial" {
		return fmt.Errorf("%w at %s (%w): check the address, and that the service listens there", errDown, s, opErr.Err)
	}
	why := err.Error()
	if quote := strings.IndexByte(why, '"'); quote >= 0 {
		why = strings.TrimSpace(why[:quote]) // the rest is the server's
	}
	return fmt.Errorf("cannot talk to %s (%s): check the port, and whether it speaks http or https", s, why)
}

func (s *service) checkAnswer(resp *http.Response, endpoint string) error {
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	var cure string
	switch code := resp.StatusCode; {
	case code == http.StatusOK && mediaType == "text/html":
		return fmt.Errorf("%s answers with an HTML page for %s, as a login page or a catch-all handler does: %s", s, endpoint, s.absent)
	case code == http.StatusOK:
		return nil
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		cure = "put valid credentials in the URL, as in http://USER:PASSWORD@HOST"
	case code == http.StatusNotFound:
		cure = s.absent
	case code/100 == 3:
		cure = "redirects are not followed, so give the final address"
	case code == http.StatusBadRequest && (endpoint == "trace" || endpoint == "profile"):
		cure = "before Go 1.23 it must be shorter than the server's WriteTimeout, so ask for less time or raise that"
	case endpoint == "trace":
		cure = "only one trace can run at a time, so stop any other tracer"
	case endpoint == "profile":
		cure = "only one CPU profile can run at a time, so stop any other profiler"
	default:
		cure = "see the service's log, or reach it without a proxy"
	}
	return fmt.Errorf("%s answers %d %s for %s: %s", s, resp.StatusCode, http.StatusText(resp.StatusCode), endpoint, cure)
}
