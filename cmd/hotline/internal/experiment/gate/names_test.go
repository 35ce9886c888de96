package gate

import (
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

func TestOtherNamesAreNoRegression(t *testing.T) {
	for name, change := range map[string][]string{
		"a dependency built in its own module": {"@", ""},
		"the reverse":                          {"main.hash", "main.hash@"},
		"a new major version":                  {"example.com/json.", "example.com/json/v2."},
		"a moved package":                      {"main.", "example.com/shop."},
		"a renamed function":                   {"main.price", "main.quote"},
		"a renamed leaf":                       {"main.hash", "main.digest"},
		"new middleware":                       {"main.handle", "main.logged.func1\nnet/http.HandlerFunc.ServeHTTP\nmain.handle"},
		"an extracted function":                {"main.hash", "main.hash\nmain.rounds"},
	} {
		t.Run(name, func(t *testing.T) {
			rename := strings.NewReplacer(change...).Replace
			for _, slower := range []float64{1, 2} {
				canary, random := healthy(), seeded()
				canary.cpu[inPrice] *= slower
				for _, costs := range []*weights{&canary.cpu, &canary.bytes} {
					renamed := weights{}
					for s, cost := range *costs {
						renamed[window.Stack(rename(string(s)))] = cost
					}
					*costs = renamed
				}
				for _, r := range []*Report{
					mustCompare(t, healthy().service(random), canary.service(random), config.Default()),
					mustCompare(t, healthy().files(random, window.CPU), canary.files(random, window.CPU), config.Default()),
				} {
					if slower == 1 {
						expect(t, r, Pass, "", "")
						continue
					}
					expect(t, r, Fail, "cpu", window.Function(rename("main.price")).String())
					if f := r.Checks[0].Functions; len(f) != 1 || f[0].Base < f[0].Canary/3 {
						t.Errorf("the rise is from nothing, or in several functions: %s", r.Reason)
					}
				}
			}
		})
	}
}

func TestNewWorkIsNamed(t *testing.T) {
	for name, wrap := range map[string]bool{"main.audit": false, "main.logged": true} {
		canary, random := healthy(), seeded()
		added := stack("net/http.(*conn).serve main.handle main.audit main.hash crypto/sha256.block")
		if wrap {
			added, canary.cpu = stack("net/http.(*conn).serve main.logged log.Print"), weights{}
			for s, cost := range healthy().cpu {
				canary.cpu[window.Stack(strings.Replace(string(s), "main.handle", "main.logged\nmain.handle", 1))] = cost
			}
		}
		canary.cpu[added] = 150e-6
		r := mustCompare(t, healthy().files(random, window.CPU), canary.files(random, window.CPU), config.Default())
		expect(t, r, Fail, "cpu", name+" rose: 0% -> 1")
	}
}

func TestSnapshotsOfOneProcessAreNotWindows(t *testing.T) {
	for _, kind := range []window.Kind{window.Locks, window.Allocations} {
		random := seeded()
		base, canary := healthy().files(random, kind), healthy().files(random, kind)
		for _, p := range append(base.Profiles(kind), canary.Profiles(kind)...) {
			p.Wall = 0
		}
		expect(t, mustCompare(t, base, canary, config.Default()), Pass, "", "")
		profiles := canary.Profiles(kind)
		for i, p := range profiles[1:] {
			for s, weight := range profiles[i].Weights {
				p.Weights[s] += weight
			}
		}
		expect(t, mustCompare(t, base, canary, config.Default()), Inconclusive, string(kind), "?seconds=N")
	}
}
