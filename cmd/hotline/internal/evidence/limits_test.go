package evidence

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestLimits(t *testing.T) {
	list := func(element string, n int) string { return "[" + strings.Repeat(element+",", n-1) + element + "]" }
	run := func(name string, depth, samples int) string {
		return fmt.Sprintf(`[{"frames":[{"function":%q}],"stacks":[%s],"profile":{"samples":%s}}]`, name, list("0", depth), list("{}", samples))
	}
	for want, runs := range map[string]string{
		"512 MiB of memory": list("{}", 2e6),
		"10000 runs":        list("{}", MaxRuns+1),
		"function's name":   run(strings.Repeat("f", MaxName+1), 1, 1),
		"4096 frames":       run("f", MaxDepth+1, 1),
		"64 million frames": run("f", MaxDepth, MaxFrames/MaxDepth+1),
	} {
		if _, err := Decode(bytes.NewReader(packed(`{"engine":"sample","runs":` + runs + `}`))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALargeMachinesRecordingOpens(t *testing.T) {
	const stacks, depth, frames = 200_000, 32, 20_000
	var text strings.Builder
	text.WriteString(`{"engine":"sample","runs":[{"cpus":128,"frames":[`)
	text.WriteString(strings.Repeat(`{"function":"example.com/shop/pricing.(*Exchange).Convert","file":"/src/shop/pricing/exchange.go","line":57},`, frames))
	text.WriteString(`{}],"stacks":[` + strings.Repeat("["+strings.Repeat("19999,", depth-1)+"0],", stacks))
	text.WriteString(`[]],"profile":{"samples":[` + strings.Repeat(`{"stack":199999,"count":3,"ns":3000000},`, stacks) + `{}]}}]}`)
	if rec, err := Decode(bytes.NewReader(packed(text.String()))); err != nil || len(rec.Runs[0].Stacks) <= stacks {
		t.Error(err)
	}
}
