package diagnose

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func (a *analysis) describeWaiting(lock *evidence.Lock) []string {
	wall := a.run.Profile.Wall
	text := fmt.Sprintf("Measured: spinning, parking and waking take %s of CPU time.", percent(ratio(totalTime(lock.Slow), a.cpu)))
	if a.run.Census != nil {
		text += fmt.Sprintf(" On average %.2f goroutines sleep on it, and %.2f more wait to be scheduled after Unlock.",
			ratio(totalTime(lock.Blocked), wall), ratio(totalTime(lock.Woken), wall))
	}
	return []string{text}
}

// describeHolding says how long a lock is held, by whom, and what follows.
func (a *analysis) describeHolding(lock *evidence.Lock) []string {
	held := totalTime(lock.Held)
	use := ratio(held, a.run.Profile.Wall)
	if use < minLockWaits {
		if a.asleepOn(lock) > 0.5 {
			return []string{"Little CPU time is spent under it, so its holder probably sleeps: in I/O, on a channel or on another lock."}
		}
		return nil
	}
	under := map[string]float64{}
	for _, s := range lock.Held {
		site, _ := a.run.Site(s.Stack)
		under[a.run.ShortName(site.Function)] += ratio(s.Time, held)
	}
	var functions []string
	for _, name := range ranked(under)[:min(3, len(under))] {
		if under[name] >= 0.05 {
			functions = append(functions, fmt.Sprintf("%s (%s)", name, percent(under[name])))
		}
	}
	text := "Code runs under it " + percent(use) + " of the time"
	if s := a.run.Scaling; s != nil {
		text += fmt.Sprintf(", %s an operation", roughly(time.Duration(use*s.Points[len(s.Points)-1].NsPerOp)))
	}
	if len(functions) > 0 {
		text += ": " + list(functions)
	}
	if a.isSharded(lock) {
		return []string{text + ". That is the sum over all the locks of this name."}
	}
	return []string{text + ".", a.describeCeiling(lock)}
}

// isSharded reports whether there must be several locks of this name.
func (a *analysis) isSharded(lock *evidence.Lock) bool {
	return ratio(totalTime(lock.Held), a.run.Profile.Wall) > 1.05 ||
		slices.ContainsFunc(lock.Path, func(s evidence.Step) bool { return s.Kind == evidence.Element })
}

// serialTime returns the CPU time that a lock serialises. Taking and releasing
// it are as serial as what runs under it.
func serialTime(lock *evidence.Lock) time.Duration {
	return totalTime(lock.Held) + totalTime(lock.Fast)
}

// ceiling applies Amdahl's law: it returns the most CPUs that one such lock lets
// the program use.
func (a *analysis) ceiling(lock *evidence.Lock) float64 {
	var work time.Duration
	for _, s := range a.run.Profile.Samples {
		if _, own := a.run.Site(s.Stack); own {
			work += s.Time
		}
	}
	return max(1, ratio(work-totalTime(lock.Slow), serialTime(lock)))
}

// lockCeiling returns the most CPUs that the program's contended locks let it use.
func (a *analysis) lockCeiling() float64 {
	most := math.Inf(1)
	for i := range a.run.Locks {
		if lock := &a.run.Locks[i]; a.asleepOn(lock) >= 10*minLockWaits && len(lock.Held) > 0 && !a.isSharded(lock) {
			most = min(most, a.ceiling(lock))
		}
	}
	return most
}

// describeCeiling gives a lock's ceiling, and the wait in an M/M/1 queue.
func (a *analysis) describeCeiling(lock *evidence.Lock) string {
	ceiling, use := a.ceiling(lock), ratio(serialTime(lock), a.run.Profile.Wall)
	text := fmt.Sprintf("Modelled: one such lock lets at most %.1f CPUs do useful work, on any machine.", ceiling)
	if use >= 0.9 {
		return text + " It is saturated, so the wait grows with every goroutine added."
	}
	return text + fmt.Sprintf(" At this rate, a queue with random arrivals would make each wait %.1f times the hold time.", use/(1-use))
}
