module github.com/hotline-go/hotline

go 1.26.0

require (
	github.com/anishathalye/porcupine v1.3.1
	github.com/google/go-cmp v0.7.0
	golang.org/x/sys v0.51.0
	pgregory.net/rapid v1.3.0
)
