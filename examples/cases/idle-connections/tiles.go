// Package tiles draws a fractal map, and tells viewers over HTTP when it is
// finished. Nearly all of its goroutines wait on the network, and it scales.
package tiles

import (
	"io"
	"net/http"
)

// A Tile holds the shade of each pixel.
type Tile [32][32]uint8

// Draw fills the tile whose corner is at x, y.
func (t *Tile) Draw(x, y float64) {
	for row := range t {
		for col := range t[row] {
			c := complex(x+float64(col)/512, y+float64(row)/512)
			var shade uint8
			for z := c; shade < 40 && real(z)*real(z)+imag(z)*imag(z) < 4; z = z*z + c {
				shade++
			}
			t[row][col] = shade
		}
	}
}

// Status serves /health at once, and /wait when finished is closed.
func Status(finished <-chan struct{}) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/wait", func(w http.ResponseWriter, r *http.Request) {
		if err := http.NewResponseController(w).Flush(); err != nil {
			return
		}
		select {
		case <-finished:
			_, _ = io.WriteString(w, "finished\n") // the viewer may have left
		case <-r.Context().Done():
		}
	})
	return mux
}
