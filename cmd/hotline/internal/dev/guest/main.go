// Guest runs tests on a real Linux kernel in QEMU. See CONTRIBUTING.md.
//
//	go tool guest [-arch amd64,arm64] [-run REGEXP] [-v] [packages]
//	CGO_ENABLED=0 go test -exec "$(go tool -n guest) -exec" [packages]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

const guestPackage = "github.com/hotline-go/hotline/internal/testutil/guest"

var (
	archFlag    = flag.String("arch", "amd64,arm64", "the guests' `architectures`")
	runFlag     = flag.String("run", "^TestGuest", "run the tests that match `regexp`")
	verboseFlag = flag.Bool("v", false, "print every test's name and log")
	jsonFlag    = flag.Bool("json", false, "print the results as 'go test -json' does")
	timeoutFlag = flag.Duration("timeout", 10*time.Minute, "end a guest that has run for this long")
	fetchFlag   = flag.Bool("fetch", false, "only fetch the kernels")
	execFlag    = flag.Bool("exec", false, "run the test binary and arguments that follow, for 'go test -exec'")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	do := testPackages
	if *execFlag {
		do = execTest
	}
	status, err := do(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		status = 2
	}
	os.Exit(status)
}

// testPackages runs the guest tests of the packages on each architecture.
func testPackages(ctx context.Context, patterns []string) (status int, err error) {
	if len(patterns) == 0 {
		patterns = []string{"work"}
	}
	for arch := range strings.SplitSeq(*archFlag, ",") {
		if _, err := findEmulator(arch); err != nil {
			return 0, err
		}
		if _, err := findKernel(ctx, arch); err != nil {
			return 0, err
		}
		if *fetchFlag {
			continue
		}
		passed, err := testOn(ctx, arch, patterns)
		if err != nil {
			return 0, err
		}
		if !passed {
			status = 1
		}
	}
	return status, nil
}

func testOn(ctx context.Context, arch string, patterns []string) (passed bool, err error) {
	const usesGuest = `{{range .TestImports}}{{if eq . "` + guestPackage + `"}}{{$.ImportPath}} {{end}}{{end}}` +
		`{{range .XTestImports}}{{if eq . "` + guestPackage + `"}}{{$.ImportPath}} {{end}}{{end}}`
	listed, err := goCommand(ctx, arch, append([]string{"list", "-f", usesGuest}, patterns...)...).Output()
	if err != nil {
		return false, fmt.Errorf("go list: %w", err)
	}
	packages := strings.Fields(string(listed))
	if len(packages) == 0 {
		return false, fmt.Errorf("no guest tests for %s in %s", arch, strings.Join(patterns, " "))
	}
	self, err := os.Executable()
	if err != nil {
		return false, err
	}
	fmt.Printf("guest: linux/%s\n", arch)
	verbosity := fmt.Sprint("-v=", *verboseFlag)
	if *jsonFlag {
		verbosity = "-json"
	}
	test := goCommand(ctx, arch, append([]string{"test", "-vet=off", "-count=1",
		"-exec", fmt.Sprintf("'%s' -timeout %s -exec", self, *timeoutFlag),
		"-run", *runFlag, verbosity}, packages...)...)
	test.Stdout = os.Stdout
	err = test.Run()
	if errors.As(err, new(*exec.ExitError)) {
		return false, ctx.Err()
	}
	return err == nil, err
}

// goCommand is a go command that builds static binaries for the guest.
func goCommand(ctx context.Context, arch string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOAMD64=v1")
	cmd.Stderr = os.Stderr
	return cmd
}
