package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// inert turns off whatever would make git run the user's hooks, write beside the
// real index, or leave files out.
var inert = []string{
	"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=", "-c", "core.splitIndex=false",
	"-c", "core.sparseCheckout=false", "-c", "submodule.recurse=false",
}

// git runs a git command in dir, and returns its output without the last newline.
func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(inert, args)...)
	cmd.Dir = dir
	// Under a hook these name one repository, and would be wrong for its submodules.
	inherited := slices.DeleteFunc(cmd.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	cmd.Env = slices.Concat(inherited, env, []string{ReadOnly, "LC_ALL=C"})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git is not on PATH: install it, or compare two recordings that 'hotline test -save' wrote")
	case err != nil:
		return "", fmt.Errorf("git %s failed (%w): %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func findRoot(ctx context.Context, dir string) (string, error) {
	root, err := git(ctx, dir, nil, "rev-parse", "--show-toplevel")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		return "", fmt.Errorf("%s is not in a git repository, so there is no revision to compare with: "+
			"commit the code as it was before the change, or compare two recordings that 'hotline test -save' wrote", dir)
	} else if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(root)
}

func findCommit(ctx context.Context, root, revision string) (string, error) {
	verify := func(name string) (string, error) {
		return git(ctx, root, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
	}
	// A suffix would become part of the text in ":/text", so there are two steps.
	object, err := verify(revision)
	if err == nil {
		object, err = verify(object + "^{commit}")
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	} else if err == nil && !strings.HasPrefix(object, "^") {
		return object, nil
	}
	if first, err := git(ctx, root, nil, "rev-list", "--all", "--max-count=1"); err == nil && first == "" {
		return "", errors.New("the git repository has no commit yet: commit the code as it was before the change")
	}
	advice := "give -base a branch, a tag or a commit, and fetch it first if it is only on a remote"
	if _, err := verify("origin/" + revision); err == nil {
		advice = "try -base origin/" + revision
	} else if shallow, _ := git(ctx, root, nil, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		advice = "this clone is shallow, so run 'git fetch --unshallow' (in GitHub Actions, check out with fetch-depth: 0)"
	}
	return "", fmt.Errorf("unknown revision %q: %s", revision, advice)
}
