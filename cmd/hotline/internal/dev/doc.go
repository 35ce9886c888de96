// Package dev holds what only hotline's developers run: the end-to-end tests
// (e2e), the programs and helpers that tests share, the QEMU rig (guest), the
// check on skipped tests (skips) and the release archives (release). Helpers
// that the library's tests need too are in the library's internal/testutil.
//
// It may import anything. Only tests import it.
package dev
