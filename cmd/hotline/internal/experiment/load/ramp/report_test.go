package ramp

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
	"github.com/hotline-go/hotline/internal/testutil/golden"
)

// step returns a step of two seconds with a throughput, on a generator with room to spare.
func step(amount, rate float64, median time.Duration) *Point {
	return &Point{
		Load: amount, Connections: int(amount), InFlight: int(amount), Seconds: 2, Good: int64(2 * rate), Errors: map[load.Failure]int64{},
		Latency: load.Percentiles{P50: median, P75: median, P90: 2 * median, P99: 3 * median, P999: 4 * median, Max: 5 * median},
		Service: load.Percentiles{P50: median}, CPUs: CPUs{Generator: 0.2, Threads: 2}, unloaded: time.Millisecond,
		rates: []float64{rate * 0.98, rate, rate * 1.02, rate, rate},
	}
}

// doubling returns steps of 1, 2, 4... clients with these throughputs.
func doubling(rates ...float64) (points []*Point) {
	for i, rate := range rates {
		clients := float64(int(1) << i)
		points = append(points, step(clients, rate, time.Duration(clients/rate*1e9)))
	}
	return points
}

// offered returns steps of 1000, 2000... requests a second on a server with a capacity.
func offered(n int, capacity float64) (points []*Point) {
	for i := range n {
		p := step(float64(1000*(i+1)), min(capacity, float64(1000*(i+1))), time.Millisecond)
		if p.Connections, p.InFlight = 64, 64; p.Load > capacity {
			p.Latency.P50, p.Service.P50, p.Queued = time.Second/4, 20*time.Millisecond, p.Good
		}
		points = append(points, p)
	}
	return points
}

// from changes the steps from the i'th on.
func from(i int, points []*Point, change func(*Point)) []*Point {
	for _, p := range points[i:] {
		change(p)
	}
	return points
}

func analyzed(sweep string, series ...*Series) *Report {
	r := &Report{Sweep: sweep, Server: "http://shop:8080", Protocol: "HTTP/1.1", URLs: 1, MaxErrors: 0.01, Series: series, usableCPUs: 8}
	for _, s := range series {
		for _, p := range s.Points {
			p.sum()
		}
	}
	r.analyze(nil)
	return r
}

func render(t testing.TB, write func(io.Writer) error) string {
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestKneeAndLimit(t *testing.T) {
	level := func() []*Point { return doubling(1000, 2000, 3900, 4000, 4050) }
	for _, c := range []struct {
		name, sweep string
		points      []*Point
		knee        float64
		limit       Limit
		says        string
	}{
		{"level", sweepClients, level(), 4, Server, "Knee: 3.900k requests/s at 4 clients, with a p99 of 3.08ms. More clients only add latency."},
		{"one lucky step", sweepClients, doubling(1000, 2000, 3900, 4000, 4500, 4000), 4, Server, "at 4 clients"},
		{"collapse", sweepClients, doubling(1000, 2000, 1500, 1000), 2, Server, "slower, by 50% at 8"},
		{"rising", sweepClients, doubling(1000, 2000, 4000), 0, "", "No knee up to 4 clients"},
		{"one step", sweepClients, doubling(1000), 0, "", "1.000k requests/s at 1 client"},
		{"errors", sweepClients, from(2, doubling(1000, 2000, 9000), func(p *Point) { p.Errors["status-503"] = 2000 }), 2, Errors,
			"stopped at 4 clients, where 10% of the requests failed (2000 with status 503), over the limit of 1%"},
		{"few errors", sweepClients, from(4, level(), func(p *Point) { p.Errors[load.Timeout] = 3 }), 4, Server, "Errors within the limit: 3 timed out."},
		{"errors at once", sweepClients, from(0, doubling(1000), func(p *Point) { p.Errors[load.Closed] = 2000 }), 0, Errors, "Inconclusive: already at 1 client, 50%"},
		{"generator", sweepClients, from(3, level(), func(p *Point) { p.CPUs.Generator = 1.9 }), 4, Generator, "Inconclusive: the load generator is the limit"},
		{"generator, without a knee", sweepClients, from(0, doubling(1000), func(p *Point) { p.CPUs.Generator = 2 }), 0, "", "Inconclusive: the load generator is the limit"},
		{"no descriptors", sweepClients, from(4, level(), func(p *Point) { p.Errors[load.Exhausted] = 900 }), 4, Server, "900 found no file descriptor"},
		{"no descriptors while rising", sweepClients, from(1, doubling(1000, 2000), func(p *Point) { p.Errors[load.Exhausted] = 900 }), 1, Generator, "ulimit"},
		{"shared CPUs", sweepClients, from(2, level(), func(p *Point) { p.CPUs = CPUs{Server: 1.2, Generator: 0.7, Threads: 1, Shared: 2, Busy: 1.9} }), 4, Machine, "the load generator had 0.7 of them"},
		{"a light generator", sweepClients, from(2, level(), func(p *Point) { p.CPUs = CPUs{Server: 1.9, Generator: 0.1, Threads: 1, Shared: 2, Busy: 2} }), 4, Server, "2.132k requests per CPU-second"},
		{"a busy machine and no PID", sweepClients, from(2, level(), func(p *Point) { p.CPUs = CPUs{Generator: 0.02, Threads: 1, Shared: 2, Busy: 2} }), 4, Server, "cannot distinguish the server"},
		{"other work", sweepClients, from(2, level(), func(p *Point) { p.CPUs.Server, p.CPUs.Lost = 1, 0.8 }), 4, OtherWork, "add latency. Other work took 0.8 CPUs"},
		{"mostly other work", sweepClients, from(2, level(), func(p *Point) { p.CPUs.Server, p.CPUs.Lost = 0.5, 1.3 }), 4, OtherWork, "Inconclusive: other work took 1.3 CPUs"},
		{"pool", sweepClients, from(3, level(), func(p *Point) { p.Connections, p.InFlight = 4, 4 }), 4, Pool, "one of its 4 connections"},
		{"an ample pool", sweepClients, from(4, level(), func(p *Point) { p.Connections, p.InFlight = 8, 8 }), 4, Server, "Knee"},
		{"slow", sweepClients, doubling(1, 1, 1), 1, Server, "Inconclusive: at 1 client only 2 responses came in 2 s"},

		{"rate", sweepRate, offered(5, 3200), 3000, Server, "Knee: 3000 requests/s, with a p99 of 3ms. At 4000 a backlog builds."},
		{"barely over", sweepRate, offered(4, 3900), 3000, Server, "Knee: 3000"},
		{"keeps up", sweepRate, offered(2, 9000), 0, "", "It keeps up with 2000 requests/s"},
		{"too much at once", sweepRate, offered(2, 500), 0, Server, "The knee is below 1000 requests/s"},
		{"a backlog from the first", sweepRate, offered(1, 970), 0, Server, "The knee is below 1000 requests/s"},
		{"rate's pool", sweepRate, from(3, offered(5, 3200), func(p *Point) { p.Service.P50 = time.Millisecond }), 3000, Pool, "The pool is the limit"},
		{"rate's generator", sweepRate, from(0, offered(1, 500), func(p *Point) { p.CPUs.Generator = 2 }), 0, Generator, "Inconclusive: the load generator"},
		{"late sends", sweepRate, from(1, offered(2, 9000), func(p *Point) { p.Lag.P99 = 2 * time.Millisecond }), 0, "", "At 2000 requests/s, much of the p50 or p99 comes from the load generator"},
	} {
		r := analyzed(c.sweep, &Series{Points: c.points})
		s, knee := r.Series[0], 0.0
		if s.Knee != nil {
			knee = s.Knee.Load
		}
		text := render(t, r.WriteText)
		doubtful := strings.Contains(text, "Inconclusive")
		if knee != c.knee || s.Limit != c.limit || !strings.Contains(strings.Join(strings.Fields(text), " "), c.says) || doubtful != (r.Verdict == scale.Inconclusive) {
			t.Errorf("%s: knee %v, limit %q, %s; want %v, %q and %q in:\n%s", c.name, knee, s.Limit, r.Verdict, c.knee, c.limit, c.says, text)
		}
	}
}

func TestClientFit(t *testing.T) {
	var rates []float64
	for n := 1.0; n <= 128; n *= 2 {
		rates = append(rates, 1000*n/(1+0.05*(n-1)+0.001*n*(n-1)))
	}
	r := analyzed(sweepClients, &Series{Points: doubling(rates...)})
	text := render(t, r.WriteText)
	if !strings.Contains(text, "contention 5% [") || !strings.Contains(text, "peaks at 31 [") || !strings.Contains(render(t, r.WriteHTML), "USL fit") {
		t.Error(text)
	}
}

func TestWhenTheRampStops(t *testing.T) {
	for _, c := range []struct {
		plan   Plan
		points []*Point
		after  int // steps
	}{
		{Plan{}, doubling(1000, 2000, 2100, 1900, 2150, 2000), 5},
		{Plan{Clients: []float64{1}}, doubling(1000, 1000, 1000, 1000, 1000), 0},
		{Plan{Clients: []float64{1}}, from(1, doubling(1000, 2000, 4000), func(p *Point) { p.Errors[load.Timeout] = 50 }), 2},
		{Plan{Rates: []float64{1}}, offered(6, 2500), 4},
	} {
		s := &sweep{Plan: c.plan, report: analyzed(sweepClients, &Series{Points: c.points}), series: new(Series)}
		after := 1 + slices.IndexFunc(c.points, func(p *Point) bool {
			s.series.Points = append(s.series.Points, p)
			return s.enough()
		})
		if after != c.after {
			t.Errorf("%+v: stopped after %d steps, want %d", c.plan, after, c.after)
		}
	}
}

// example has every part that a file can hold. Its peaks follow Amdahl's law
// with a serial part of 20%.
func example() *Report {
	var series []*Series
	for _, procs := range []float64{1, 2, 4} {
		top := 1000 * procs / (1 + 0.2*(procs-1))
		points := from(0, doubling(top*0.6, top*0.92, top, top), func(p *Point) { p.CPUs.Server = procs * 0.9 })
		series = append(series, &Series{GOMAXPROCS: int(procs), Points: points})
	}
	idle := &Idle{Opened: 1000, Kept: 990, Before: 10 << 20, After: 30 << 20, Loaded: 32 << 20}
	for i, median := range []time.Duration{1000, 2000, 1100} {
		idle.Steps[i] = step(1, 900, median*time.Microsecond)
		idle.Steps[i].sum()
	}
	series[2].Idle, series[2].Points[3].Errors["status-503"] = idle, 7
	r := analyzed(sweepClients, series...)
	r.Notes = []string{"A <b>note</b>."}
	return r
}

func TestGoldenFiles(t *testing.T) {
	r := example()
	for name, write := range map[string]func(io.Writer) error{"saved-v1.txt": r.Write, "report.txt": r.WriteText, "report-v1.json": analyzed(sweepRate, &Series{Points: offered(2, 1500)}).WriteJSON} {
		golden.Check(t, name, render(t, write))
	}
}

func TestASavedSweepGivesTheSameReport(t *testing.T) {
	for _, r := range []*Report{example(), analyzed(sweepRate, &Series{Points: offered(5, 3200)})} {
		saved := render(t, r.Write)
		again, err := Read([]byte(saved), nil)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(render(t, r.WriteJSON), render(t, again.WriteJSON)); diff != "" {
			t.Error(diff)
		}
		for text, want := range map[string]string{
			saved[:len(saved)-150]: "damaged", saved + saved: "damaged", strings.Replace(saved, "load: 1", "load: 2", 1): "newer hotline",
			strings.Replace(saved, " connections ", " connections déjà ", 1): `"déjà" where a number belongs`,
		} {
			if _, err := Read([]byte(text), nil); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(render(f, analyzed(sweepRate, &Series{Points: offered(2, 1500)}).Write)))
	withIdle := example().Series[2]
	withIdle.Points = withIdle.Points[:1] // fitting a curve would slow the search
	f.Add([]byte(render(f, analyzed(sweepClients, withIdle).Write)))
	f.Fuzz(func(t *testing.T, text []byte) {
		if r, err := Read(text, nil); err == nil {
			if all := render(t, r.WriteText) + render(t, r.WriteJSON) + render(t, r.WriteHTML); strings.Contains(all, "NaN") && !bytes.Contains(text, []byte("NaN")) {
				t.Error(all)
			}
		}
	})
}

func TestPage(t *testing.T) {
	html := render(t, example().WriteHTML)
	if charts := strings.Count(html, `class="chart"`); charts != 7 || strings.Contains(html, "<b>note") || !strings.Contains(html, "Each takes 20.5 KiB") {
		t.Errorf("%d charts, want 7, in:\n%s", charts, html)
	}
}

func TestLists(t *testing.T) {
	if got, err := ParseRates("2.5k, 500/s,1M,500"); !slices.Equal(got, []float64{500, 2500, 1e6}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, list := range []string{"", "0", "-1", "1,", "NaN", "Inf", "10,000", "1,050", "1e99", strings.Repeat("1,", maxSteps) + "1"} {
		if got, err := ParseRates(list); err == nil {
			t.Errorf("%q gave %v", list, got)
		}
	}
	if got, err := ParseClients("1.5"); err == nil {
		t.Errorf("got %v clients", got)
	}
}

func TestNoSpeedUpFromAnInconclusiveRamp(t *testing.T) {
	for lost, want := range map[float64]string{0: "2.00x", 1.5: "inconclusive"} {
		one := from(0, doubling(1000, 1000, 1000), func(p *Point) { p.CPUs.Lost = lost })
		r := analyzed(sweepClients, &Series{GOMAXPROCS: 1, Points: one}, &Series{GOMAXPROCS: 2, Points: doubling(2000, 2000, 2000)})
		if row := r.procsTable()[2]; !slices.Contains(row, want) {
			t.Errorf("with %v CPUs lost the row is %q, want %s", lost, row, want)
		}
	}
}
