package cli

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestDescribeBuild(t *testing.T) {
	built := func(version, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version}, Settings: []debug.BuildSetting{
			{Key: "vcs.revision", Value: "0123456789abcdef0123"}, {Key: "vcs.modified", Value: modified},
		}}
	}
	for _, c := range []struct {
		release string
		build   *debug.BuildInfo
		want    string
	}{
		{"", nil, "devel"},
		{"", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}, "devel"},
		{"", built("(devel)", "true"), "devel 0123456789ab+dirty"},
		{"", built("v0.0.0-20260101000000-0123456789ab", "false"), "v0.0.0-20260101000000-0123456789ab"},
		{"v1.2.3", built("v0.0.0-20260101000000-0123456789ab", "false"), "v1.2.3 0123456789ab"},
	} {
		want := "hotline " + c.want + " " + runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH
		if got := describeBuild(c.release, c.build).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
