//go:build unix

package atomicfile

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestKeepsOwner(t *testing.T) {
	name := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(name, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Chown(name, 1234, 5678); err != nil {
		t.Skip("needs the right to give files away")
	}
	if err := WriteFile(name, []byte("new")); err != nil {
		t.Fatal(err)
	}
	var st syscall.Stat_t
	if err := syscall.Stat(name, &st); err != nil || st.Uid != 1234 || st.Gid != 5678 {
		t.Errorf("owner = %d:%d, %v; want 1234:5678", st.Uid, st.Gid, err)
	}
}
