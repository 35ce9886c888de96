package e2e

import (
	"runtime"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
)

const (
	releases = "testdata/releases"
	strip    = "-ldflags=-s -w"
)

func TestEachReleaseOfGo(t *testing.T) {
	for _, release := range testprog.Releases() {
		toolchain := testprog.Toolchain{Go: release, Arch: runtime.GOARCH}
		for build, flags := range map[string][]string{"whole": nil, "stripped": {strip}} {
			program := toolchain.Build(t, releases, flags...)
			for name, want := range map[string]string{
				"lock": "lock  main.Store.mu", "pool": "pool  main.Client.slots", "fields": "false-sharing fields main.Exchange.settled",
			} {
				t.Run(release+"/"+build+"/"+name, func(t *testing.T) { expect(t, want, scenario(t, program, name)) })
			}
		}
	}
}

func TestTypeFromTheAllocatorsHeader(t *testing.T) {
	program := testprog.Toolchain{Go: "local", Arch: runtime.GOARCH}.Build(t, releases, strip)
	expect(t, "true-sharing  main.Exchange.settled", scenario(t, program, "untyped"))
}

func TestDebugInfoFromATwin(t *testing.T) {
	toolchain := testprog.Toolchain{Go: "local", Arch: runtime.GOARCH}
	stripped, twin := toolchain.Build(t, releases, strip), toolchain.Build(t, releases)
	r := expect(t, "true-sharing  main.", scenario(t, stripped, "global"))
	contains(t, "the blind spots", strings.Join(r.Runs[0].BlindSpots, " "), "stripped", "-debuginfo")
	expect(t, "true-sharing  main.requests", scenario(t, stripped, "global", "-debuginfo", twin))

	refused := scenario(t, stripped, "global", "-debuginfo", contend)()
	if contains(t, "the error", refused.stderr, "its code is not the program's", "same source"); refused.status != 2 {
		t.Errorf("status %d, want 2", refused.status)
	}
}
