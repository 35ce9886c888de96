package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/golden"
)

const repository = "../../../.."

func TestFlagReferenceIsCurrent(t *testing.T) {
	path := filepath.Join(repository, "docs", "flags.md")
	want := flagReference(t)
	if golden.Updating() {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readPage(t, path) != want {
		t.Error("docs/flags.md is out of date; run: go test ./cmd/hotline/internal/cli -run FlagReference -update")
	}
}

var (
	// helpFlag matches one flag as package flag prints it: its name, its operand and its description.
	helpFlag = regexp.MustCompile(`(?m)^  (-\S+)([^\t\n]*)((?:(?:\n    )?\t.*)+)`)
	// helpVerb matches a line in a command's list of subcommands.
	helpVerb = regexp.MustCompile(`(?m)^\t(\w+ \w+)  `)
)

// flagReference turns each command's help into a table. A flag that several
// commands share is described under the first of them.
func flagReference(t *testing.T) string {
	var page strings.Builder
	page.WriteString("# Flags\n\n<!-- Generated from the help by: go test ./cmd/hotline/internal/cli -run FlagReference -update -->\n\n" +
		"`hotline help COMMAND` prints these too, with examples.\n")
	described := map[string]bool{}
	var describe func(name string)
	describe = func(name string) {
		var help strings.Builder
		if status := Main(append([]string{"help"}, strings.Fields(name)...), nil, &help, &help); status != exitDone {
			t.Fatalf("hotline help %s: %s", name, &help)
		}
		text, flags, _ := strings.Cut(help.String(), "\nFlags:\n")
		usage, _, _ := strings.Cut(strings.TrimPrefix(text, "usage: "), "\n")
		fmt.Fprintf(&page, "\n## %s\n\n    %s\n", name, usage)

		var rows, shared []string
		for _, m := range helpFlag.FindAllStringSubmatch(flags, -1) {
			meaning := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace(strings.Join(strings.Fields(m[3]), " "))
			row := fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(m[1]+m[2], "|", `\|`), meaning)
			if described[row] {
				shared = append(shared, "`"+m[1]+"`")
			} else {
				rows = append(rows, row)
			}
			described[row] = true
		}
		if rows != nil {
			page.WriteString("\n| Flag | Meaning |\n|---|---|\n" + strings.Join(rows, ""))
		}
		if shared != nil {
			fmt.Fprintf(&page, "\nAs above: %s.\n", strings.Join(shared, ", "))
		}
		for _, m := range helpVerb.FindAllStringSubmatch(text, -1) {
			if strings.HasPrefix(m[1], name+" ") {
				describe(m[1])
			}
		}
	}
	// Test goes first, because most of the shared flags are best understood there.
	describe("test")
	for _, c := range commands() {
		if !c.hidden && c.name != "test" {
			describe(c.name)
		}
	}
	return page.String()
}

var (
	pageLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	pageCode    = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	pageHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestManualHasNoBrokenLinks(t *testing.T) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md"} {
		pages, _ := filepath.Glob(filepath.Join(repository, pattern)) // The pattern is valid.
		if pages == nil {
			t.Errorf("no pages match %s", pattern)
		}
		for _, page := range pages {
			for _, m := range pageLink.FindAllStringSubmatch(pageCode.ReplaceAllString(readPage(t, page), ""), -1) {
				target := page
				if m[1] != "" {
					target = filepath.Join(filepath.Dir(page), m[1])
				}
				if _, err := os.Stat(target); err != nil {
					t.Errorf("%s: %v", page, err)
				} else if m[2] != "" && !slices.Contains(anchors(readPage(t, target)), m[2]) {
					t.Errorf("%s: %s has no heading for #%s", page, target, m[2])
				}
			}
		}
	}
}

// anchors returns the link targets that GitHub makes of a page's headings.
func anchors(page string) (names []string) {
	for _, m := range pageHeading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return names
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}
