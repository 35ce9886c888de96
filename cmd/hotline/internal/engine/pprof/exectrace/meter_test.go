package exectrace

import (
	"bytes"
	"runtime"
	"strings"
	"testing"
)

// The trace reader holds hundreds of bytes for a batch of five.
func TestMemoryIsLimited(t *testing.T) {
	const batch = "\x01\x01\x01\x01\x00" // its generation, thread, time and length
	file := append([]byte("go 1.26 trace\x00\x00\x00"), bytes.Repeat([]byte(batch), 1e6)...)
	runtime.GC()
	if _, err := follow(t.Context(), newMeter(bytes.NewReader(file), 16<<20), false); err == nil || !strings.Contains(err.Error(), "limit of 16 MiB") {
		t.Error(err)
	}
}
