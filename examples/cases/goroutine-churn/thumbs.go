// Package thumbs blurs greyscale images.
package thumbs

import "sync"

// An Image is rows of pixels.
type Image [][]byte

// Blur smooths the images in place, in parallel.
func Blur(album []Image) {
	var wg sync.WaitGroup
	for _, image := range album {
		for _, row := range image {
			wg.Go(func() { blurRow(row) })
		}
		wg.Wait()
	}
}

func blurRow(row []byte) {
	level := int(row[0])
	for i, pixel := range row {
		level = (3*level + int(pixel)) / 4
		row[i] = byte(level)
	}
}
