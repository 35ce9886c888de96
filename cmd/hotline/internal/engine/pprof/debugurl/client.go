package debugurl

import (
	"context"
	"errors"
	"io"
	"path"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

// A Client reads single endpoints of one service, over connections of its own
// and never through a proxy.
type Client struct{ service *service }

// NewClient returns a Client of the net/http/pprof handler at rawURL.
func NewClient(rawURL string) (*Client, error) {
	s, err := parseService(rawURL)
	if errors.Is(err, text.ErrUnset) {
		return nil, err
	} else if err != nil {
		return nil, errors.New("a URL must look like http://localhost:6060; percent-encode special characters in a password")
	}
	return &Client{s}, nil
}

// NewMetricsClient returns a Client and the endpoint at which it finds a
// service's Prometheus metrics. If exact is set, a path in rawURL is that of
// the metrics. Otherwise they are at /metrics, beside /debug/pprof.
func NewMetricsClient(rawURL string, exact bool) (c *Client, endpoint string, err error) {
	if c, err = NewClient(rawURL); err != nil {
		return nil, "", err
	}
	root := c.service.root
	dir, isPprof := strings.CutSuffix(root.Path, pprofPath)
	switch endpoint = "metrics"; {
	case isPprof:
	case exact:
		dir, endpoint = path.Split(strings.TrimSuffix(root.Path, "/"))
		endpoint += root.Path[len(dir)+len(endpoint):] // a final slash
	default:
		dir = ""
	}
	root.Path, root.RawPath = "/"+strings.Trim(dir, "/"), ""
	c.service.absent = "give the address of its Prometheus metrics"
	return c, endpoint, nil
}

// String returns the part of the URL that is safe to show.
func (c *Client) String() string { return c.service.String() }

// Same reports whether two clients have the same address.
func (c *Client) Same(other *Client) bool {
	return c.service.root.String() == other.service.root.String()
}

// Get passes an endpoint's answer to read. param is empty or one "name=value".
func (c *Client) Get(ctx context.Context, timeout time.Duration, endpoint, param string, read func(io.Reader) error) error {
	return c.service.get(ctx, timeout, endpoint, param, read)
}

// MutexProfileOn reports whether the service records a mutex profile.
func (c *Client) MutexProfileOn(ctx context.Context, timeout time.Duration) (bool, error) {
	var o Observer
	err := c.Get(ctx, timeout, "mutex", "debug=1", o.readMutexRate)
	return !o.mutexOff, err
}

// HangUp closes the idle connections. The client can still be used.
func (c *Client) HangUp() { c.service.client.CloseIdleConnections() }
