//go:build linux

package load

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"
)

var hotlinePath = flag.String("hotline", "hotline", "the `program` to measure")

const length = 2 * time.Second

var percentiles = []string{"50", "75", "90", "99"}

type result struct {
	rate    float64
	latency map[string]float64 // nanoseconds, by percentile
}

func generate(b *testing.B, program string, args ...string) []byte {
	if _, err := exec.LookPath(program); err != nil {
		b.Skip(err)
	}
	out, err := exec.Command("taskset", append([]string{"-c", clientCPU, program}, args...)...).CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", program, err, out)
	}
	return out
}

func wrk(b *testing.B, url string, clients int, args ...string) result {
	out := generate(b, "wrk", append(args, "--latency", "-t1", fmt.Sprint("-c", clients), fmt.Sprint("-d", length), url)...)
	field := func(name string) string {
		m := regexp.MustCompile(`(?m)^\s*` + name + `\s+(\S+)`).FindSubmatch(out)
		if m == nil {
			b.Fatalf("no %s in:\n%s", name, out)
		}
		return string(m[1])
	}
	r := result{latency: map[string]float64{}}
	r.rate, _ = strconv.ParseFloat(field("Requests/sec:"), 64)
	for _, p := range percentiles {
		d, _ := time.ParseDuration(field(p + "%"))
		r.latency[p] = float64(d)
	}
	return r
}

func hotline(b *testing.B, url string, args ...string) result {
	out := generate(b, *hotlinePath, append([]string{"scale", "-json", "-url", url, "-duration", length.String()}, args...)...)
	var report struct {
		Series []struct {
			Points []struct {
				Rate    struct{ Value float64 } `json:"ops_per_sec"`
				Latency map[string]float64
			}
		}
	}
	if err := json.Unmarshal(out, &report); err != nil {
		b.Fatal(err)
	}
	point := report.Series[0].Points[0]
	r := result{point.Rate.Value, map[string]float64{}}
	for _, p := range percentiles {
		r.latency[p] = point.Latency["p"+p+"_ns"]
	}
	return r
}

// BenchmarkRate gives each generator's greatest rate as a ratio to wrk's.
func BenchmarkRate(b *testing.B) {
	for _, server := range []string{"fasthttp", "nethttp"} {
		b.Run("server="+server, func(b *testing.B) {
			url := start(b, server)
			for b.Loop() {
				base := wrk(b, url, 64).rate
				b.ReportMetric(base, "wrk-requests/s")
				b.ReportMetric(hotline(b, url, "-c", "64").rate/base, "hotline/wrk")
			}
		})
	}
}

// BenchmarkLibraries does the same for the clients of two libraries.
func BenchmarkLibraries(b *testing.B) {
	url := start(b, "fasthttp")
	for b.Loop() {
		base := wrk(b, url, 64).rate
		for _, kind := range []string{"fasthttp", "nethttp"} {
			b.ReportMetric(library(b, kind, url).rate/base, kind+"/wrk")
		}
	}
}

// BenchmarkPercentiles gives hotline's percentiles as ratios to wrk's. wrk has
// no fixed rate, so it goes first, and hotline follows with as many clients or
// at the rate that wrk reached.
func BenchmarkPercentiles(b *testing.B) {
	// A client that never pauses keeps a fast server near its knee.
	pause := filepath.Join(b.TempDir(), "pause.lua")
	if err := os.WriteFile(pause, []byte("function delay() return 1 end"), 0o666); err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct {
		server, mode string
		clients      int
		wrkArgs      []string
	}{
		{"sleep", "clients", 16, nil}, {"sleep", "rate", 16, nil},
		{"nethttp", "clients", 1, nil}, {"nethttp", "rate", 1, []string{"-s", pause}},
	} {
		b.Run("server="+c.server+"/same="+c.mode, func(b *testing.B) {
			url := start(b, c.server)
			for b.Loop() {
				base := wrk(b, url, c.clients, c.wrkArgs...)
				args := []string{"-c", strconv.Itoa(c.clients)}
				if c.mode == "rate" {
					args = []string{"-rate", strconv.Itoa(int(base.rate))}
				}
				r := hotline(b, url, args...)
				b.ReportMetric(base.rate, "wrk-requests/s")
				b.ReportMetric(base.latency["50"], "wrk-p50-ns")
				b.ReportMetric(r.rate/base.rate, "rate/wrk")
				for _, p := range percentiles {
					b.ReportMetric(r.latency[p]/base.latency[p], "p"+p+"/wrk")
				}
			}
		})
	}
}
