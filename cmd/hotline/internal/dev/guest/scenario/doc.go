// Package scenario holds tests only. They plant a fault in a guest, run the
// hotline command on it, cure it, and run hotline again.
package scenario
