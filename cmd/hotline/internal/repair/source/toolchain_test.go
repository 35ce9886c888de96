package source

import (
	"go/version"
	"runtime"
	"strings"
	"testing"
)

func TestCheckVersion(t *testing.T) {
	for _, v := range []string{"", "go1.25.7\n", runtime.Version(), version.Lang(release(runtime.Version())) + ".99"} {
		if err := CheckVersion(v); err != nil {
			t.Errorf("%q: %v", v, err)
		}
	}
	for v, want := range map[string]string{"go1.99.3\n": "go1.99.3", "go1.99": "go1.99.0", "go1.99rc1 X:boringcrypto": "go1.99rc1"} {
		if err := CheckVersion(v); err == nil || !strings.Contains(err.Error(), "GOTOOLCHAIN="+want+" go install") {
			t.Errorf("%q: got %v", v, err)
		}
	}
}
