package gate

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/prom"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// scraped returns a healthy service whose metrics rise in each window by the
// values in text, which has a series between each two semicolons.
func scraped(t *testing.T, cfg *config.Config, text string) *window.Side {
	t.Helper()
	if !strings.Contains(text, "_sum") {
		text += "; http_request_duration_seconds_sum 5; http_request_duration_seconds_count 1000"
	}
	scrape := func(windows int) *prom.Scrape {
		var b strings.Builder
		for line := range strings.SplitSeq(text, "; ") {
			at := strings.LastIndex(line, " ")
			if n, err := strconv.ParseFloat(line[at+1:], 64); err == nil && !strings.Contains(line, "quantile") {
				line = fmt.Sprint(line[:at], " ", n*float64(windows))
			}
			b.WriteString(line + "\n")
		}
		s, err := prom.Parse(strings.NewReader(b.String()))
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	b := healthy()
	b.metrics = map[string]float64{window.CPUWait: 300e-6}
	b.edit = func(i int, w *window.Window) {
		w.Requests, w.Statuses = 0, map[string]float64{}
		if err := cfg.Queries.Fill(w, scrape(i+1), scrape(i+2), window.Traffic{}); err != nil {
			t.Fatal(err)
		}
	}
	side := b.service(seeded())
	if err := side.Encode(io.Discard); err != nil {
		t.Error(err)
	}
	return side
}

func TestFailingCanariesDoNotPass(t *testing.T) {
	const (
		health = `; grpc_server_handled_total{grpc_service="grpc.health.v1.Health",grpc_code="OK"} 5000`
		grpc   = `; grpc_server_handled_total{grpc_code="OK"} 5000`
	)
	for _, tc := range []struct {
		good, bad, beside string
		verdict           Verdict
		cause, words      string
	}{
		{`code="200"`, `code="500"`, "", Fail, "errors", "0% -> 40%, mostly status 500"},
		{`code="200"`, `code="500"`, health, Fail, "errors", "0% -> 40%"},
		{`code="200"`, `code="500"`, grpc, Fail, "errors", "in http_requests_total rose: 0% -> 40%"},
		{`code="200"`, `code="500"`, `; http_requests_total{code="200",path="/healthz"} 1000000`, Fail, "errors", "0% -> 40%"},
		{`status="200 OK"`, `status="500 Internal Server Error"`, "", Fail, "errors", "500 Internal"},
		{`code="200"`, `code="HTTP_503"`, "", Fail, "errors", "503"},
		{`status="ok"`, `status="internal_error"`, "", Fail, "errors", "internal_error"},
		{`grpc_code="OK"`, `grpc_code="FailedPrecondition"`, "", Fail, "rejections", "FailedPrecondition"},
		{`code="OK"`, `code="CANCELLED"`, "", Fail, "rejections", "CANCELLED"},
		{`rpc_grpc_status_code="0"`, `rpc_grpc_status_code="14"`, "", Fail, "errors", "status 14"},
		{`code="200",result="ok"`, `code="200",result="error"`, "", Fail, "errors", "status error"},
		{`code="200",error_type=""`, `code="200",error_type="timeout"`, "", Fail, "errors", "timeout"},
		{`success="true"`, `success="false"`, "", Fail, "errors", "success=false"},
		{`status="ok"`, `status="kaput"`, "", Inconclusive, "errors", `"kaput" for 40% of the canary's requests, and for 0%`},
		{`code="200"`, `code="0"`, grpc, Inconclusive, "errors", `"0"`},
		{`code="200"`, `code="302"`, "", Inconclusive, "errors", `"302"`},
		{`code="200"`, `code=""`, "", Inconclusive, "errors", "(none)"},
	} {
		t.Run(tc.bad+tc.beside, func(t *testing.T) {
			cfg := config.Default()
			good := "http_requests_total{" + tc.good + "} 1000" + tc.beside
			bad := "http_requests_total{" + tc.good + "} 600; http_requests_total{" + tc.bad + "} 400" + tc.beside
			base, canary := scraped(t, cfg, good), scraped(t, cfg, bad)
			expect(t, mustCompare(t, base, scraped(t, cfg, good), cfg), Pass, "", "")
			expect(t, mustCompare(t, canary, base, cfg), Pass, "", "")
			expect(t, mustCompare(t, base, canary, cfg), tc.verdict, tc.cause, tc.words)
			files := healthy().files(seeded(), window.CPU)
			expect(t, mustCompare(t, files, canary, cfg), Inconclusive, "errors", "40%")
		})
	}
}

func TestWhatIsNotUnderstoodDoesNotPass(t *testing.T) {
	const (
		ok      = `http_requests_total{code="200"} 1000`
		latency = `; http_request_duration_seconds_sum 5; http_request_duration_seconds_count 1000`
		summary = ok + `; # TYPE http_request_duration_seconds summary` + latency + `; http_request_duration_seconds{quantile="0.99"} `
		bucket  = ok + latency + `; http_request_duration_seconds_bucket{le="0.01"} 900; http_request_duration_seconds_bucket{le="0.02"} `
		grpc    = ok + latency + `; grpc_server_handling_seconds_count 200; grpc_server_handling_seconds_sum `
		counts  = `# TYPE http_request_duration_seconds summary; http_request_duration_seconds_sum{code="200"} 5; http_request_duration_seconds_count{code="200"} 1000`
	)
	for name, tc := range map[string]struct {
		base, canary string
		verdict      Verdict
		cause, words string
	}{
		"NaN":                     {ok, ok + `; http_requests_total{code="500"} NaN`, Inconclusive, "errors", "NaN"},
		"infinity":                {ok, ok + `; http_requests_total{code="500"} +Inf`, Inconclusive, "errors", "NaN or infinite"},
		"NaN in another family":   {ok, ok + `; grpc_server_handled_total{grpc_code="Internal"} NaN`, Inconclusive, "errors", "NaN"},
		"NaN in a summary":        {counts, counts + `; http_request_duration_seconds_count{code="500"} NaN`, Inconclusive, "errors", "NaN"},
		"NaN seconds":             {ok, ok + latency + `; http_request_duration_seconds_sum{path="/b"} NaN`, Inconclusive, "latency-mean", "NaN"},
		"a new counter of errors": {ok, ok + `; http_request_errors_total 400`, Inconclusive, "errors", "failures for 40%"},
		"errors behind 200":       {ok + `; http_request_errors_total 0`, ok + `; http_request_errors_total 400`, Fail, "errors", "0% -> 40%"},
		"a quiet family": {ok + `; grpc_server_handled_total{grpc_code="OK"} 2`, ok + `; grpc_server_handled_total{grpc_code="Internal"} 2`,
			Inconclusive, "errors", `"Internal" for 100%`},
		"one status for another": {ok + `; http_requests_total{code="404"} 400`, ok + `; http_requests_total{code="401"} 400`, Inconclusive, "rejections", `"401"`},
		"failing health checks": {ok + `; http_requests_total{code="200",path="/readyz"} 3`, ok + `; http_requests_total{code="503",path="/readyz"} 3`,
			Inconclusive, "errors", "health checks"},
		"health checks alone": {ok, `http_requests_total{code="200",path="/healthz"} 1000; http_request_duration_seconds_sum 0; http_request_duration_seconds_count 0`,
			Inconclusive, "errors", "send it traffic"},
		"statuses for few requests": {`http_requests_total 1000; grpc_server_handled_total{grpc_code="OK"} 50`, `http_requests_total 1000; grpc_server_handled_total{grpc_code="OK"} 50`,
			Inconclusive, "errors", "no label such as code"},
		"calls that may be outgoing": {ok + `; s3_requests_total{code="200"} 3000`, ok + `; s3_requests_total{code="500"} 3000`, Inconclusive, "errors", "calls that the service makes"},
		"a slower second family":     {grpc + "1", grpc + "9", Fail, "latency-mean", "in grpc_server_handling_seconds rose"},
		"a summary's tail":           {summary + "0.02", summary + "0.9", Inconclusive, "latency-p99", "ten minutes"},
		"a summary's steady tail":    {summary + "0.02", summary + "0.021", Pass, "", "all 10 checks"},
		"a tail beyond the buckets":  {bucket + "995", bucket + "980", Inconclusive, "latency-p99", "last bucket"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := config.Default()
			expect(t, mustCompare(t, scraped(t, cfg, tc.base), scraped(t, cfg, tc.canary), cfg), tc.verdict, tc.cause, tc.words)
		})
	}
}

func TestStatusesCanBeNamedAsSuccesses(t *testing.T) {
	cfg := config.Default()
	cfg.Queries.Successes = []string{"Queued"}
	base, canary := scraped(t, cfg, `http_requests_total{status="ok"} 1000`), scraped(t, cfg, `http_requests_total{status="queued"} 1000`)
	expect(t, mustCompare(t, base, canary, cfg), Pass, "", "")
}

func TestRareStatusesRaiseFewDoubts(t *testing.T) {
	const trials, requests, rate = 400, 300, 0.01
	random, doubts := seeded(), 0
	for range trials {
		c := &comparison{cfg: config.Default()}
		for i := range c.sides {
			tally := window.Tally{Requests: requests, Unclear: map[string]float64{}}
			for range requests {
				if status := math.Floor(random.Float64() / rate); status < 5 {
					tally.Unclear[fmt.Sprint(status)]++
				}
			}
			c.sides[i] = &window.Side{Windows: []*window.Window{{Tallies: map[string]window.Tally{"requests": tally}}}}
		}
		if c.statusRose(new(Check), unclear, 0) {
			doubts++
		}
	}
	if doubts > trials/50 {
		t.Errorf("%d of %d equal pairs were doubted", doubts, trials)
	}
}

// Windows that an earlier hotline saved have one source and no tallies.
func TestASavedBaselineWithoutTallies(t *testing.T) {
	const usual = `http_requests_total{code="200"} 900; http_requests_total{code="404"} 90; http_requests_total{code="500"} 10`
	cfg := config.Default()
	base := scraped(t, cfg, usual)
	for _, w := range base.Windows {
		w.Tallies = nil
		for name, m := range w.Metrics {
			w.Metrics[name] = window.Metric{Value: m.Value, Source: m.Source}
		}
	}
	expect(t, mustCompare(t, base, scraped(t, cfg, usual), cfg), Pass, "", "")
	expect(t, mustCompare(t, base, scraped(t, cfg, usual+`; http_requests_total{code="kaput"} 30`), cfg), Inconclusive, "errors", "kaput")
}
