//go:build amd64 || arm64 || ppc64 || ppc64le

package cacheline

const size = 128
