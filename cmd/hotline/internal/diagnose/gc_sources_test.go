package diagnose

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func TestGCSources(t *testing.T) {
	const (
		buffer = "mallocgc makeslice io.copyBuffer io.Copy main.forward"
		header = "mallocgc newobject fmt.Sprintf main.forward"
		decode = "mallocgc newobject encoding/json.Unmarshal example.com/jwt.Parse main.verify"
		digest = "mallocgc newobject crypto/sha256.New crypto/internal/fips140/hmac.New crypto/hmac.New example.com/jwt.Parse main.verify"
		parse  = "mallocgc net/textproto.readMIMEHeader net/http.readRequest net/http.(*conn).serve goexit"
		url    = "mallocgc net/url.parse net/http.readRequest net/http.(*conn).serve goexit"
		own    = "mallocgc newobject main.build"
	)
	for _, c := range []struct {
		name string
		use  cpuUse
		kb   map[string]int64 // the allocation profile, in which each stack makes 10 objects
		want string
	}{
		{"a library's buffer", cpuUse{buffer: 2, decode: 1}, map[string]int64{buffer: 320, header: 60, decode: 20},
			"is main.forward at app/app.go:1 (95% of the bytes, mostly in io.copyBuffer, 32 KB at a time)."},
		{"spread within a library", cpuUse{decode: 1, digest: 1, own: 1}, map[string]int64{decode: 4, digest: 4, own: 2},
			"are main.verify at app/app.go:1 (80% of the bytes, mostly in jwt.Parse) and main.build at app/app.go:1 (20% of the bytes)."},
		{"the standard library's insides", cpuUse{digest: 3}, nil,
			"is main.verify at app/app.go:1 (100% of its CPU time, mostly in hmac.New)."},
		{"spread over libraries", cpuUse{buffer: 1.5, header: 1.5}, nil, "is main.forward at app/app.go:1 (100% of its CPU time)."},
		{"before the user is called", cpuUse{own: 2, parse: .5, url: .5}, map[string]int64{own: 4, parse: 3, url: 3},
			"Libraries account for 60% of the bytes with none of your code on the stack, mostly in http.readRequest."},
		{"in a finding", cpuUse{"gcDrainN gcAssistAlloc " + buffer: 3}, nil, "mostly in io.copyBuffer)."},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.use["main.work"] = 4
			run := c.use.service()
			if c.kb != nil {
				run.Allocations = new(evidence.Allocations)
				for names, kb := range c.kb {
					run.Allocations.Sites = append(run.Allocations.Sites, evidence.Allocation{Stack: stackOf(run, names), Objects: 10, Bytes: kb << 10})
				}
			}
			a := newAnalysis(evidence.EngineSample, run)
			detectRuntime(a)
			text := a.notes
			for _, f := range a.findings {
				text = append(text, f.Details...)
			}
			if !slices.ContainsFunc(text, func(s string) bool { return strings.HasSuffix(s, c.want) }) {
				t.Errorf("got %q\nwant a sentence that ends %q", text, c.want)
			}
		})
	}
}
