package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httputil"
)

// maxCachedBody is the size in bytes of the largest body that is cached.
const maxCachedBody = 64 << 10

// A call is what the proxy's hooks need to know about a request.
type call struct {
	client   *Client
	cacheKey string // empty if the response is not to be kept
	body     []byte // if not nil, sent in place of the request's own
}

type callKey struct{}

func (g *gateway) newProxy() *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport:      g.Transport,
		BufferPool:     g.Buffers,
		Rewrite:        g.rewrite,
		ModifyResponse: g.keep,
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if !errors.Is(err, context.Canceled) {
				slog.Warn("the backend failed", "path", r.URL.Path, "error", err)
			}
			refuse(w, http.StatusBadGateway, "the backend did not answer")
		},
	}
}

// cached answers from the cache if it can. All clients get the same answer.
func (g *gateway) cached(w http.ResponseWriter, r *http.Request, client *Client) {
	key := r.URL.RequestURI()
	response, ok := g.Cache.Get(key)
	hit := ok && g.Now().Before(response.Expires)
	g.Metrics.CacheLookup(hit)
	if !hit {
		g.forward(w, r, &call{client: client, cacheKey: key})
		return
	}
	maps.Copy(w.Header(), response.Header)
	_, _ = w.Write(response.Body) // It fails only if the client has gone.
}

func (g *gateway) uncached(w http.ResponseWriter, r *http.Request, client *Client) {
	g.forward(w, r, &call{client: client})
}

func (g *gateway) forward(w http.ResponseWriter, r *http.Request, c *call) {
	g.proxy.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, c)))
}

func (g *gateway) rewrite(r *httputil.ProxyRequest) {
	c := r.In.Context().Value(callKey{}).(*call)
	r.SetURL(g.Backend)
	r.SetXForwarded()
	r.Out.Header.Del("Authorization")
	r.Out.Header.Set("X-Client-Id", c.client.ID)
	if c.body != nil {
		r.Out.Body = io.NopCloser(bytes.NewReader(c.body))
		r.Out.ContentLength, r.Out.TransferEncoding = int64(len(c.body)), nil
	}
}

// keep puts the backend's response in the cache, if it belongs there.
func (g *gateway) keep(r *http.Response) error {
	c := r.Request.Context().Value(callKey{}).(*call)
	if c.cacheKey == "" || !cacheable(r) {
		return nil
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	r.Body.Close()
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	header := r.Header.Clone()
	header.Del("Date")
	g.Cache.Add(c.cacheKey, &Response{Header: header, Body: body, Expires: g.Now().Add(g.CacheTTL)})
	return nil
}

// cacheable leaves out any response to which the backend attaches conditions.
func cacheable(r *http.Response) bool {
	return r.Request.Method == http.MethodGet && r.StatusCode == http.StatusOK &&
		0 <= r.ContentLength && r.ContentLength <= maxCachedBody &&
		r.Header["Cache-Control"] == nil && r.Header["Vary"] == nil && r.Header["Set-Cookie"] == nil
}
