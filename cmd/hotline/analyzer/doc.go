// Package analyzer defines an Analyzer that reports cache-line padding that does
// not work, and false sharing that is plain from the source.
//
// It runs as "hotline vet", under "go vet -vettool", and in golangci-lint through
// package [github.com/hotline-go/hotline/cmd/hotline/analyzer/golangci].
//
// # Analyzer hotline
//
// hotline: report broken cache-line padding and evident false sharing
//
// It reports only what is nearly always wrong. A diagnostic's category is the
// name of its check:
//
//   - padding: a pad that is meant to keep data on separate cache lines, and does not.
//   - header: padded elements that a malloc header shifts onto each other's lines.
//   - align: a //go:align comment, which the compiler ignores.
//   - perworker: small elements, each written in a tight loop by its own goroutine.
//   - isolate: a //hotline:isolate directive that the layout no longer meets.
//   - embedding: a struct that inherits a codec from hotline gen, which drops its other fields.
//
// It suggests a fix only if the program cannot notice it, and otherwise says why
// not. It sees one package at a time, so it leaves alone any type that another
// package can reach; "hotline vet -fix" sees the whole module, and fixes more.
//
// A //hotline:ignore comment silences reports on its own line and the next.
package analyzer
