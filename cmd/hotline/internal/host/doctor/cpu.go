package doctor

import (
	"cmp"
	"fmt"
	"go/version"
	"math"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/topology"
)

func (e *exam) usableCPUs() Check {
	const name = "cpus"
	if e.limitsErr != nil {
		return check(name, Unknown, "%v", e.limitsErr)
	}
	c := check(name, OK, "may run on CPUs %v", e.limits.CPUs)
	if e.limits.CPUs.Len() == 1 {
		return check(name, OK, "may run on CPU %v alone", e.limits.CPUs).warn("nothing runs in parallel, so sampling cannot see contention").
			cure("widen the affinity or cpuset").cure("use -engine model")
	}
	return c
}

// switchedOff says what has turned one of the runtime's two GOMAXPROCS features
// off, and how to turn it on. Both are empty if it is on.
func (p *program) switchedOff(key string) (why, cure string) {
	switch fromEnv := setting(p.getenv("GODEBUG"), key); {
	case version.IsValid(p.release) && version.Compare(version.Lang(p.release), awareSince) < 0:
		return "it was built by " + p.release, "rebuild it with Go 1.25 or later, and a go line to match"
	case fromEnv == "0":
		return "GODEBUG has " + key + "=0", "remove " + key + "=0 from GODEBUG"
	case fromEnv != "" || setting(p.godebug, key) != "0":
		return "", ""
	case p.language == "":
		return "its binary has " + key + "=0, which a go line below 1.25 implies", "go mod edit -go=1.25.0, drop any such godebug line, and rebuild"
	case version.Compare(version.Lang(p.language), awareSince) < 0:
		tool := "mod"
		if strings.HasSuffix(p.source, ".work") {
			tool = "work"
		}
		return fmt.Sprintf("%s says go %s", p.source, p.language[len("go"):]), "go " + tool + " edit -go=1.25.0"
	}
	return "a godebug line in " + p.source + " says so", "remove that line"
}

func (e *exam) containerAwareness() Check {
	const name, override = "container-aware", "set GODEBUG=containermaxprocs=1,updatemaxprocs=1"
	p := &e.program
	if p.err != nil {
		return check(name, Unknown, "%v", p.err)
	}
	for _, feature := range [][2]string{
		{"containermaxprocs", "the runtime ignores CPU quotas"},
		{"updatemaxprocs", "the runtime ignores changes to the quota and the affinity"},
	} {
		if why, cure := p.switchedOff(feature[0]); why != "" {
			c := check(name, OK, "%s", feature[1]).warn(why).cure("%s", cure)
			if !strings.Contains(why, "GODEBUG") && !strings.Contains(why, "built by") {
				c = c.cure(override)
			}
			return c
		}
	}
	return check(name, OK, "by default the runtime fits GOMAXPROCS to the CPU quota, judging by %s", p.source)
}

// expectedProcs returns the GOMAXPROCS that the runtime chooses, and from what.
func (e *exam) expectedProcs() (procs int, origin string) {
	if n, err := strconv.Atoi(e.program.getenv("GOMAXPROCS")); err == nil && n > 0 {
		return n, "from the environment"
	}
	procs = e.limits.CPUs.Len()
	// The runtime reads its own cgroup's quota, and none of the parents'.
	if off, _ := e.program.switchedOff("containermaxprocs"); off == "" && len(e.limits.Cgroups) > 0 && e.limits.Cgroups[0].Quota > 0 {
		procs = min(procs, fitQuota(e.limits.Cgroups[0].CPUs()))
	}
	return procs, "the runtime's default"
}

func fitQuota(cpus float64) int { return max(2, int(math.Ceil(cpus))) }

func (e *exam) gomaxprocs() Check {
	const name = "gomaxprocs"
	if err := e.limitsErr; err != nil || e.pid != 0 && e.program.err != nil {
		return check(name, Unknown, "%v", cmp.Or(err, e.program.err))
	}
	procs, origin := e.expectedProcs()
	verb := "would be"
	if actual := e.procs; actual != 0 {
		if actual != procs {
			procs, origin = actual, "set by the program"
		}
		verb = "is"
	}
	fits, room := e.limits.CPUs.Len(), fmt.Sprintf("%d usable CPUs", e.limits.CPUs.Len())
	switch quota := e.limits.Quota; {
	case quota > 0:
		fits, room = min(fits, fitQuota(quota)), room+fmt.Sprintf(" and a quota of %.3g", quota)
	case len(e.limits.Cgroups) == 0:
		room += " and a quota that cannot be read"
	default:
		room += " and no quota"
	}
	c := check(name, OK, "%s %d (%s), with %s", verb, procs, origin, room)
	switch {
	case procs > fits && fits < e.limits.CPUs.Len() && e.limits.Cgroups[0].CPUs() != e.limits.Quota:
		c = c.warn("the quota is a parent cgroup's, which the runtime does not see, so bursts will be throttled")
	case procs > fits && fits < e.limits.CPUs.Len():
		c = c.warn("bursts will be throttled")
	case procs > fits:
		c = c.warn("its threads will queue behind each other")
	case procs < min(fits, e.limits.Parallelism()) && (e.limits.Quota == 0 || procs < int(e.limits.Quota)):
		c = c.warn("it cannot use them all")
	default:
		return c
	}
	if origin == "set by the program" {
		return c.cure("remove the call of runtime.GOMAXPROCS, or pass it %d", fits)
	}
	return c.cure("set GOMAXPROCS=%d", fits)
}

func (e *exam) throttling() Check {
	const name, often = "throttling", 0.05
	if len(e.limits.Cgroups) == 0 {
		return check(name, Unknown, "the CPU controller's cgroup is not mounted here")
	}
	c, worst := check(name, OK, "no cgroup has a CPU quota"), -1.0
	for _, g := range e.limits.Cgroups {
		if g.Quota == 0 {
			continue
		}
		counts, err := procfs.ReadThrottling(e.root, g)
		if err != nil {
			return check(name, Unknown, "%v", err)
		}
		if part := float64(counts.Throttled) / float64(max(1, counts.Periods)); part > worst {
			c, worst = check(name, OK, "%s has been throttled in %d of %d periods since it was created", g.Path, counts.Throttled, counts.Periods), part
		}
	}
	if worst > often {
		return c.warn("throttling delays all its work").cure("raise the quota; 'hotline attach' says by how much")
	}
	return c
}

func (e *exam) numaBalancing() Check {
	const name = "numa-balancing"
	machine, err := topology.Read(e.root)
	if err != nil {
		return check(name, Unknown, "%v", err)
	}
	if len(machine.Nodes) < 2 {
		return check(name, OK, "there is one NUMA node")
	}
	mode, _ := e.setting("kernel.numa_balancing")
	on := mode&1 != 0 // the next bit is for memory tiers
	nodes := machine.NodesOf(e.limits.CPUs)
	spans := nodes.Len() > 1
	switch {
	case on && !spans && e.memoryIsPlaced(nodes):
		return check(name, OK, "on, though the process is bound to node %v", nodes).warn("the balancer's page faults and scans gain nothing").
			cure("sudo sysctl kernel.numa_balancing=0, if the machine's other work is bound too")
	case !on && spans:
		return check(name, OK, "off, and the process may run on nodes %v", nodes).warn("pages stay where they were first touched").
			cure("bind it with 'hotline numa run'").cure("sudo sysctl kernel.numa_balancing=1")
	case on:
		return check(name, OK, "on: the kernel moves pages towards the threads that use them")
	}
	return check(name, OK, "off, and the process runs on node %v alone", nodes)
}

// memoryIsPlaced reports whether a cpuset keeps the process's memory on the given
// nodes. A memory policy does not count: the kernel leaves such memory unscanned.
func (e *exam) memoryIsPlaced(nodes topology.Set) bool {
	return !e.limits.Nodes.IsEmpty() && e.limits.Nodes.Minus(nodes).IsEmpty()
}
