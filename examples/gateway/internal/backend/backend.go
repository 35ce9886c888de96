// Package backend is the shop behind the gateway. It does as little as it can, so
// that measurements are of the gateway.
package backend

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
)

// Products is the size of the catalogue. Their IDs count from 0.
const Products = 20_000

// A Shop answers over HTTP as a Handler, or in memory as a RoundTripper.
type Shop struct {
	products [][]byte // about 1 KB each
	results  []byte   // about 4 KB, for every search
}

// New returns a shop with a full catalogue.
func New() *Shop {
	s := &Shop{products: make([][]byte, Products)}
	prose := strings.Repeat("Made to last, and easy to clean. ", 40)
	for id := range s.products {
		s.products[id] = fmt.Appendf(nil, `{"id":%d,"name":"Product %[1]d","cents":%d,"description":"%s"}`,
			id, 199+id*37%9800, prose[:600+id*53%700])
	}
	s.results = fmt.Appendf(nil, `{"results":[%s]}`, bytes.Join(s.products[:5], []byte(",")))
	return s
}

func (s *Shop) answer(r *http.Request) (status int, body []byte) {
	switch r.URL.Path {
	case "/v1/search":
		return http.StatusOK, s.results
	case "/v1/orders":
		order, err := io.ReadAll(r.Body)
		if err != nil {
			return http.StatusBadRequest, []byte(`{"error":"the order was cut short"}`)
		}
		return http.StatusCreated, fmt.Appendf(nil, `{"client":%q,"order":%s}`, r.Header.Get("X-Client-Id"), order)
	}
	id, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/v1/products/"))
	if err != nil || id < 0 || id >= Products {
		return http.StatusNotFound, []byte(`{"error":"no such product"}`)
	}
	return http.StatusOK, s.products[id]
}

func header(body []byte) http.Header {
	return http.Header{"Content-Type": {"application/json"}, "Content-Length": {strconv.Itoa(len(body))}}
}

func (s *Shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, body := s.answer(r)
	maps.Copy(w.Header(), header(body))
	w.WriteHeader(status)
	_, _ = w.Write(body) // It fails only if the gateway has gone.
}

// RoundTrip answers without a network.
func (s *Shop) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	status, body := s.answer(r)
	return &http.Response{
		Request: r, StatusCode: status, Header: header(body),
		ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}
