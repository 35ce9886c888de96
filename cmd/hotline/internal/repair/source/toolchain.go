package source

import (
	"bytes"
	"context"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// CheckToolchain reports an error unless this hotline can type-check code for
// the go command that dir and env select.
func CheckToolchain(ctx context.Context, dir string, env []string) error {
	cmd := exec.CommandContext(ctx, "go", "env", "GOVERSION")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("this command needs a working go command on PATH: %w\n%s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return CheckVersion(string(out))
}

// CheckVersion reports an error if the Go version v, such as "go1.27.3", is a
// later language than the type checker built into this hotline knows.
func CheckVersion(v string) error {
	theirs, ours := release(v), release(runtime.Version())
	if ours == "" || version.Compare(version.Lang(theirs), version.Lang(ours)) <= 0 {
		return nil
	}
	if theirs == version.Lang(theirs) {
		theirs += ".0" // a language version names no toolchain
	}
	return fmt.Errorf("this hotline was built by %s and cannot type-check code for %s. Rebuild it in its checkout:\n\tGOTOOLCHAIN=%[2]s go install ./cmd/hotline", ours, theirs)
}

// release picks "go1.27" out of the likes of "devel go1.27-abcdef X:boringcrypto".
func release(v string) string {
	for word := range strings.FieldsSeq(v) {
		if word, _, _ = strings.Cut(word, "-"); version.IsValid(word) {
			return word
		}
	}
	return ""
}
