// Package target builds and starts the programs that hotline measures. The
// packages below it find out what a program contains: its binary (gobin), its
// types (debuginfo), its machine code (code), the names of its addresses
// (naming), and what /proc says of it while it runs (proc).
//
// This area observes nothing and draws no conclusions. It may import base and
// evidence.
package target
