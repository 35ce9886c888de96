package debuginfo

import (
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
)

func TestTwinGivesVariablesWhereTheProgramHasThem(t *testing.T) {
	testprog.EachToolchain(t, func(t *testing.T, toolchain testprog.Toolchain) {
		// The program records its flags, so long ones move its variables.
		path := toolchain.Build(t, kinds, "-ldflags=-X=main.unused="+strings.Repeat("x", 5000))
		program, own := open(t, path)
		rebuilt := toolchain.Build(t, kinds)
		if _, other := open(t, rebuilt); other.Global("main.count").Addr == own.Global("main.count").Addr {
			t.Fatal("the variables have not moved")
		}
		for _, twin := range []string{path, rebuilt} {
			info, err := OpenTwin(program, twin)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{"main.count", "main.kept", "runtime.gomaxprocs", "runtime.waitReasonStrings"} {
				if got := info.GlobalAt(own.Global(name).Addr); got == nil || got.Name != name {
					t.Errorf("the twin has %+v in the place of %s", got, name)
				}
			}
			info.descriptors.index()
			if got := info.TypeAt(info.descriptors.declared["main.everything"][0]); got != info.Type("main.everything") {
				t.Errorf("the descriptor of main.everything leads to %+v", got)
			}
		}
	})
}

func TestOtherFilesAreNoTwins(t *testing.T) {
	stripped := local.Build(t, kinds, strip)
	program, _ := open(t, stripped)
	for path, want := range map[string]string{
		local.Build(t, kinds, "-tags=other"):                           "first in main.main",
		testprog.Toolchain{Go: "local", Arch: "arm64"}.Build(t, kinds): "another architecture",
		stripped:       "stripped too",
		"twin_test.go": "not a Linux executable",
		"nowhere":      "nowhere cannot give",
	} {
		if _, err := OpenTwin(program, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
