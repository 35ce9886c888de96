package cli

import (
	"runtime"
	"runtime/debug"
	"strings"
)

// Set by the linker in a release build.
var release string

// buildInfo describes a build. It is the output of "hotline version -json".
type buildInfo struct {
	Schema   int    `json:"schema"`
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// currentBuild describes the running program.
func currentBuild() buildInfo {
	build, _ := debug.ReadBuildInfo()
	return describeBuild(release, build)
}

func describeBuild(release string, build *debug.BuildInfo) buildInfo {
	info := buildInfo{Schema: 1, Version: "devel", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if build != nil {
		if strings.HasPrefix(build.Main.Version, "v") {
			info.Version = build.Main.Version
		}
		for _, s := range build.Settings {
			switch s.Key {
			case "vcs.revision":
				info.Commit = s.Value
			case "vcs.modified":
				info.Modified = s.Value == "true"
			}
		}
	}
	if release != "" {
		info.Version = release
	}
	return info
}

func (i buildInfo) String() string {
	words := []string{"hotline", i.Version}
	// The go command's own versions already spell out the commit and "+dirty".
	if short := i.Commit[:min(len(i.Commit), 12)]; !strings.Contains(i.Version, short) {
		if i.Modified {
			short += "+dirty"
		}
		words = append(words, short)
	}
	return strings.Join(append(words, i.Go, i.Platform), " ")
}
