// Package thumbs blurs greyscale images.
package thumbs

import (
	"runtime"
	"slices"
	"sync"
)

// Blur smooths each row of an image in place, in parallel.
func Blur(rows [][]byte) {
	var wg sync.WaitGroup
	for band := range slices.Chunk(rows, len(rows)/runtime.GOMAXPROCS(0)+1) {
		wg.Go(func() {
			for _, row := range band {
				blurRow(row)
			}
		})
	}
	wg.Wait()
}

func blurRow(row []byte) {
	level := int(row[0])
	for i, pixel := range row {
		level = (3*level + int(pixel)) / 4
		row[i] = byte(level)
	}
}
