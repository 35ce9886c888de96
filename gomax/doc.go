// Package gomax adapts GOMAXPROCS to the load, from inside the process.
//
// Go sets GOMAXPROCS from the CPUs and the quota. But a program that fights over
// a lock or a channel often finishes more on fewer Ps, and which number is best
// changes with what it is doing. Give [Start] a count of finished work:
//
//	var served atomic.Int64 // the handlers add to it
//
//	c, err := gomax.Start(gomax.Work(served.Load))
//	if err != nil {
//		log.Fatal(err)
//	}
//	defer c.Stop()
//
// The controller then tries nearby settings for a moment each, and keeps one only
// if it is faster. Without [Work], it just follows the cpuset and the quota.
// Unlike Go, it obeys a parent cgroup's quota, and sets GOMAXPROCS to 1 under a
// quota of one CPU or less. It needs no privilege.
//
// Fewer Ps relieve contention, but do not remove its cause, which "hotline attach"
// can name. To divide a host among several processes, see [Daemon].
//
// # How it decides
//
// The controller takes a step every 100 ms, or every 500 ms while the process is
// idle, and reads the limits every second.
//
// A PID controller turns three signals into advice: CPU use and throttling,
// scheduling delay, and system load. A signal that cannot be read is left out, as
// the load and the limits always are outside Linux. The signals cannot tell useful
// work from contention, so their advice is only a candidate for a trial, unless
// you pass [FollowSignals].
//
// In a trial, a candidate and the current setting take turns for up to 16 pairs of
// steps. The candidate is kept if it is 3% faster and that is more than noise, and
// is dropped after one step if it is clearly slower. The candidates are the advice,
// 0.7 and 1.4 times the current setting, and the upper bound, which wins ties.
//
// Trials start when the rate of work, the CPU use or the advice changes. Otherwise
// the pause between them grows to 64 s. They may cost 1% of the work in the long
// run, or 3% below the upper bound, where the controller also tries more Ps for one
// step every 2 s. If the count of work stalls, it returns to the upper bound.
//
// # Limits
//
//   - It maximises throughput. A trial with too few Ps queues requests for 100 ms,
//     which can show in tail latency. [Min] limits how low a trial goes.
//   - Each change briefly stops the world, and first waits for a running GC. If GC
//     cycles are much longer than a step, trials see little of their cost.
//   - A pool that is sized by GOMAXPROCS cannot use the Ps that a trial adds. Size
//     it by the Max of [Stats], as package executor does.
//   - While it runs, it overrides other calls to [runtime.GOMAXPROCS].
//   - Go does not say whether its automatic updates of GOMAXPROCS are on, so Start
//     infers that. If Go has not yet noticed a change of the limits, Stop leaves
//     them off.
//   - It has run on two CPUs. Its behaviour on more has only been simulated.
package gomax
