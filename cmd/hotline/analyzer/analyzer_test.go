package analyzer_test

import (
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/hotline-go/hotline/cmd/hotline/analyzer"
)

func needs64Bits(t *testing.T) {
	if strconv.IntSize != 64 {
		t.Skip("the expected sizes are for 64-bit machines")
	}
}

func TestChecks(t *testing.T) {
	needs64Bits(t)
	analysistest.Run(t, analysistest.TestData(), analyzer.Analyzer, "pads", "header", "workers", "directives", "embedding")
}

func TestFixes(t *testing.T) {
	needs64Bits(t)
	analysistest.RunWithSuggestedFixes(t, analysistest.TestData(), analyzer.Analyzer, "fixes", "withheld/internal/stats")
}

func TestHelp(t *testing.T) {
	if doc := analyzer.Analyzer.Doc; !strings.HasPrefix(doc, "report broken") || !strings.Contains(doc, "\n\nIt reports only") {
		t.Errorf("the help text is %q", doc)
	}
}
