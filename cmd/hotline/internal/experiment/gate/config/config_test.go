package config

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

const example = "../../../../../../examples/gate/gate.yaml"

func TestExample(t *testing.T) {
	c, err := Load(example)
	if err != nil {
		t.Fatal(err)
	}
	got := []any{c.Windows, c.Window, c.Limits["cpu"], c.Limits["latency-p99"], c.Limits["errors"], c.Skip, c.Own[0], c.Queries.Own[2].Quantile, c.Queries.Own[0].Per.String()}
	want := []any{12, 5 * time.Second, Limit{0.05, 0}, Limit{0.3, 0.01}, Limit{0.5, 0.001}, map[string]bool{"rejections": true},
		Own{"cache-hits", Limit{0.1, 0}, true}, 0.99, "cache_lookups_total"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}

	data, _ := os.ReadFile(example)
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	for name, variant := range map[string]string{
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"comments":     strings.ReplaceAll(text, "\n", " # note\n\n"),
		"markers":      "---\n" + text + "---\n",
	} {
		if other, err := parse([]byte(variant)); err != nil || !reflect.DeepEqual(other, c) {
			t.Errorf("with %s it reads differently (%v)", name, err)
		}
	}
}

func TestNothingIsTheDefault(t *testing.T) {
	for _, text := range []string{"", "\ufeff", "# later\r\n", "limits:\nmetrics:\nskip:\n"} {
		if c, err := parse([]byte(text)); err != nil || !reflect.DeepEqual(c, Default()) {
			t.Errorf("%q: %+v, %v", text, c, err)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff# a\r\n\r\nwindos: 3\r\n":        `line 3: unknown key "windos"`,
		"limits:\n  cpu:\n    margin: 5%":       `line 3: unknown key "margin": the keys here are slack, tolerance`,
		"limits:\n  gpu: 5%":                    `line 2: unknown key "gpu"`,
		"metrics:\n- metric: a\n  wrose: lower": `line 3: unknown key "wrose"`,
		"metrics:\n- name: a":                   `line 2: each of the metrics needs`,
		"metrics:\n- metric: a\n- metric: a":    `line 3: the name "a" is taken`,
		"metrics:\n- {metric: a, name: cpu}":    `line 2: the name "cpu" is taken`,
		"metrics:\n- metric: rate(a[1m])":       `line 2: "rate(a[1m])" must be`,
		"metrics:\n- {metric: a, quantile: 99}": `line 2: want a quantile`,
		"windows: 3\nwindows: 4":                `line 2: the key "windows" is given twice`,
		"windows: 0":                            `line 1: the number of windows`,
		"window: 5":                             `line 1: want a duration`,
		"window: 1500ms":                        `line 1: a window must be a whole number`,
		"limits: {cpu: 10}":                     `line 1: want a percentage`,
		"limits: {cpu: {slack: -1}}":            `line 1: want an amount`,
		"limits: {latency: {slack: 10}}":        `line 1: the slack of latency-mean must be a time`,
		"limits: {errors: {slack: 1}}":          `line 1: the slack of errors must be a percentage`,
		"limits: {heap: {slack: 5%}}":           `line 1: the slack of heap must be a size`,
		"skip:\n- cpu\n- gpu":                   `line 3: there is no check "gpu"`,
		"alpha: 5":                              `line 1: want a chance`,
		"- a":                                   `line 1: want "key: value"`,
		"windows: 3\n---\nwindows: 4":           `line 2: a second document`,
		"windows: 3\n\twindow: 1s":              `line 2: `,
		"#" + strings.Repeat("#", MaxSize):      `limit of 1 MiB`,
	} {
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	data, _ := os.ReadFile(example)
	f.Add(data)
	f.Add([]byte("limits: &a {latency: *a}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := parse(text)
		if err != nil {
			return
		}
		for name, limit := range c.Limits {
			if !(limit.Tolerance > 0 && limit.Slack >= 0) {
				t.Errorf("%s has the limit %v", name, limit)
			}
		}
	})
}

func TestWordsMayHaveCapitals(t *testing.T) {
	c, err := parse([]byte("skip: [CPU]\nsuccesses: Queued\nmetrics:\n  - {metric: hits_total, worse: Lower}\n  - {metric: misses_total, worse: HIGHER}"))
	if err != nil {
		t.Fatal(err)
	}
	if !c.Skip["cpu"] || !c.Own[0].LowerIsWorse || c.Own[1].LowerIsWorse || len(c.Queries.Successes) != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestInvisibleMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\nwindows: 5\n```":      "``` lines",
		"limits:\n\tcpu: 5%":            "not tabs",
		"windows:\u00a05\nwindow: 5s\n": "no-break spaces",
	} {
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
