// Package router finds the backend for a URL path.
package router

import (
	"path"
	"sync"
)

// A guarded value can be reached only under its lock.
type guarded[T any] struct {
	inner sync.Mutex
	value T
}

func (g *guarded[T]) with(use func(*T)) {
	g.inner.Lock()
	defer g.inner.Unlock()
	use(&g.value)
}

type route struct{ pattern, backend string }

// A Router may gain routes while it is in use.
type Router struct {
	misses guarded[int]
	routes guarded[[]route] // only ever appended to
}

// Add sends the paths that match pattern to backend.
func (r *Router) Add(pattern, backend string) {
	r.routes.with(func(routes *[]route) { *routes = append(*routes, route{pattern, backend}) })
}

// Lookup returns the backend for a path, or "".
func (r *Router) Lookup(urlPath string) (backend string) {
	r.routes.with(func(routes *[]route) { backend = firstMatch(*routes, urlPath) })
	if backend == "" {
		r.misses.with(func(n *int) { *n++ })
	}
	return backend
}

func firstMatch(routes []route, urlPath string) string {
	for _, r := range routes {
		if ok, err := path.Match(r.pattern, urlPath); ok && err == nil {
			return r.backend
		}
	}
	return ""
}
