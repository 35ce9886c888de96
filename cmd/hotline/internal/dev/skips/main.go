// Skips prints the output of "go test -json" as go test would, and fails if a
// test failed, if none ran, or if one was skipped that a list does not allow.
//
//	go test -json work | go tool skips .ci/skips
//
// Each entry of the list is a comment that gives the reason, and then regular
// expressions, one on a line. They are matched against "PACKAGE.TEST: MESSAGE".
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "skips:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: go test -json PACKAGES | go tool skips LIST")
	}
	list, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	allowed, err := parseList(string(list))
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	return check(os.Stdout, os.Stdin, allowed)
}

func parseList(list string) (allowed []*regexp.Regexp, err error) {
	hasReason := false
	for line := range strings.Lines(list) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			hasReason = line != ""
			continue
		}
		if !hasReason {
			return nil, fmt.Errorf("%q needs a comment above it that gives the reason", line)
		}
		pattern, err := regexp.Compile(line)
		if err != nil {
			return nil, err
		}
		allowed = append(allowed, pattern)
	}
	return allowed, nil
}

// An event is a line of "go test -json". See "go doc test2json".
type event struct{ Action, Package, Test, Output string }

// logPrefix matches the position that the testing package puts before a message.
var logPrefix = regexp.MustCompile(`(?m)^\s+\w+\.go:\d+: `)

// skipMessage returns the last thing that a test logged, on one line.
func skipMessage(output string) string {
	messages := logPrefix.Split(output, -1)
	message, _, _ := strings.Cut(messages[len(messages)-1], "--- SKIP")
	return strings.Join(strings.Fields(message), " ")
}

func check(w io.Writer, r io.Reader, allowed []*regexp.Regexp) error {
	var faults []error
	var passed, skipped int
	running := map[[2]string][]byte{} // the output of each test that has not ended
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			fmt.Fprintln(w, lines.Text())
			continue
		}
		key, name := [2]string{e.Package, e.Test}, strings.TrimSuffix(e.Package+"."+e.Test, ".")
		switch {
		case e.Action == "fail":
			faults = append(faults, fmt.Errorf("failed: %s", name))
			// A crash or a timeout fails the package, and leaves its tests without an end.
			for other, output := range running {
				if other == key || e.Test == "" && other[0] == e.Package {
					fmt.Fprintf(w, "%s", output)
					delete(running, other)
				}
			}
		case e.Test == "":
			if e.Output != "PASS\n" && !strings.HasSuffix(e.Output, "[no test files]\n") {
				fmt.Fprint(w, e.Output)
			}
		case e.Action == "output":
			running[key] = append(running[key], e.Output...)
		case e.Action == "pass":
			passed++
			delete(running, key)
		case e.Action == "skip":
			skipped++
			skip := name + ": " + skipMessage(string(running[key]))
			delete(running, key)
			fmt.Fprintln(w, "skip", skip)
			if !slices.ContainsFunc(allowed, func(p *regexp.Regexp) bool { return p.MatchString(skip) }) {
				faults = append(faults, fmt.Errorf("skipped, and not on the list: %s", skip))
			}
		}
	}
	fmt.Fprintf(w, "%d tests passed, %d skipped\n", passed, skipped)
	if passed == 0 {
		faults = append(faults, errors.New("no test passed"))
	}
	return errors.Join(append(faults, lines.Err())...)
}
