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
// The controller then tries neighbouring settings for a moment each, keeps one
// that is faster, and takes back one that is not.
//
// It also weighs CPU use and throttling, scheduling delay and system load in a
// PID controller. Those signals cannot tell useful work from contention, so by
// default their advice is only a candidate for a trial. Without [Work] the
// controller just follows the cpuset and the quota, a parent cgroup's included;
// [FollowSignals] makes it obey the advice.
//
// It needs no privilege. Outside Linux it has the work counter and the Go
// runtime's own signals to go by.
package gomax
