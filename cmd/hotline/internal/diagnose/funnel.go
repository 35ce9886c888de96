package diagnose

import (
	"fmt"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// senderFirst puts a channel's sender before a receiver of like weight. Both
// park for each item, but batching starts at the sender.
func senderFirst(sites []callSite) []callSite {
	i := slices.IndexFunc(sites, func(s callSite) bool { return s.verb == verbOf(evidence.ReasonSend) })
	if i <= 0 || sites[i].weight < sites[0].weight/8 {
		return sites
	}
	return slices.Concat(sites[i:i+1], sites[:i], sites[i+1:])
}

// addFunnel adds a finding about hand-offs. If the same channel's lock is a
// finding too, they are one thing to fix, and the costlier takes in the other.
func (u *runtimeUse) addFunnel(f Finding) {
	for i := range f.Parties {
		if name := u.channelAt(f.Parties[i].Stack); name != "" {
			f.Parties[i].Name = name
		}
	}
	i := slices.IndexFunc(u.findings, func(lock Finding) bool {
		return lock.Cause == Lock && u.activity[lock.Parties[0].Stack] == channeling &&
			slices.ContainsFunc(f.Parties, func(p Party) bool { return u.takesPart(&lock, p.Stack) })
	})
	if i < 0 {
		u.add(f)
		return
	}
	main, other := u.findings[i], f
	main.Share = max(main.Share, weigh(u.shares, main.Stacks))
	if u.wasted(f.Share, f.Idle) > u.wasted(main.Share, main.Idle) {
		main, other = f, main
		main.Details = append(main.Details, fmt.Sprintf("Another %s of CPU time goes on the channel's own lock.", percent(other.Share)))
	}
	for stack, part := range other.Stacks {
		main.Stacks[stack] += part
	}
	main.Share, main.Idle = min(1, main.Share+other.Share), min(main.Idle+other.Idle, u.idleCPUs())
	main.Gain = u.gain(waste{share: main.Share, idle: main.Idle})
	u.findings[i] = main
}

// channelAt names the channel that is used where a stack calls the runtime.
func (u *runtimeUse) channelAt(stack evidence.StackID) string {
	site, _ := u.run.Site(stack)
	for _, lock := range u.run.Locks {
		if lock.Channel && slices.ContainsFunc(slices.Concat(lock.Fast, lock.Slow, lock.Blocked), func(s evidence.Sample) bool {
			at, _ := u.run.Site(s.Stack)
			return at.Function == site.Function && at.Line == site.Line
		}) {
			return u.run.Name(lock.Path)
		}
	}
	return ""
}
