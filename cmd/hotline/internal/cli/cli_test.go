package cli

import (
	"strings"
	"testing"
)

func TestErrorsCannotDriveTheTerminal(t *testing.T) {
	var stdout, stderr strings.Builder
	status := Main([]string{"report", "no\x1b[2Jfile"}, nil, &stdout, &stderr)
	if status != exitError || strings.Contains(stderr.String(), "\x1b") || !strings.Contains(stderr.String(), "[2Jfile") {
		t.Errorf("status %d, message %q", status, stderr.String())
	}
}

func TestEveryCommandHasHelp(t *testing.T) {
	for _, c := range commands() {
		var stdout, stderr strings.Builder
		if status := Main([]string{"help", c.name}, nil, &stdout, &stderr); !c.hidden && (status != exitDone || !strings.HasPrefix(stdout.String(), "usage: hotline "+c.name)) {
			t.Errorf("%s: status %d, output %q%q", c.name, status, stdout.String(), stderr.String())
		}
	}
}
