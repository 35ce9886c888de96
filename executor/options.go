package executor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hotline-go/hotline/topology"
)

// The greatest values that the options take.
const (
	maxWorkers   = 1 << 16
	maxQueueSize = 1 << 24
)

// An Option configures [New].
type Option func(*config) error

type config struct {
	workers   int // 0 to follow the machine
	queueSize int // 0 for the default
	pinning   Pinning
	cpus      topology.Set // empty for all
	classes   []class      // Throughput first
	placement func(Class, []Group) []Group
	onPanic   func(*PanicError)
	host      host
}

type class struct {
	name   Class
	weight int
	cores  Cores
}

func newConfig(options []Option) (config, error) {
	c := config{
		classes: []class{{Throughput, 8, AllCores}, {Latency, 64, FastCores}, {Background, 1, SlowCores}},
		host:    thisHost(),
	}
	for _, option := range options {
		if err := option(&c); err != nil {
			return c, err
		}
	}
	if c.placement != nil && c.pinning == Unpinned {
		return c, errors.New("WithPlacement needs WithPinning: only pinned workers stay in their groups")
	}
	return c, nil
}

// classIndex returns the place of a class in c.classes, or -1.
func (c *config) classIndex(name Class) int {
	return slices.IndexFunc(c.classes, func(k class) bool { return k.name == name })
}

func checkRange(what string, n, most int) error {
	if n < 1 || n > most {
		return fmt.Errorf("%s is %d; it must be from 1 to %d", what, n, most)
	}
	return nil
}

// WithWorkers fixes the number of workers, and so of tasks that run at once, at
// n, from 1 to 65536. Use it for tasks that block.
//
// The default follows the least of the usable CPUs, the CPU quota and
// GOMAXPROCS, but gives every node a worker. While package gomax is trying
// settings, its upper bound stands for GOMAXPROCS.
func WithWorkers(n int) Option {
	return func(c *config) error {
		c.workers = n
		return checkRange("the number of workers", n, maxWorkers)
	}
}

// WithQueueSize lets n tasks of each class wait, from 1 to 2^24. As many again
// may wait for each node. Tasks with keys wait at their worker, which has room
// for its share of n, and for at least 256 if n is as large.
//
// The default is 1024 for each CPU that has a worker at the start.
func WithQueueSize(n int) Option {
	return func(c *config) error {
		c.queueSize = n
		return checkRange("the queue size", n, maxQueueSize)
	}
}

// Pinning says how tightly workers are tied to CPUs.
type Pinning int

// The degrees of pinning.
const (
	Unpinned   Pinning = iota // workers are ordinary goroutines; the default
	PinToGroup                // each has a thread, which may use any CPU of its Group
	PinToCPU                  // each has a thread on one CPU
)

// WithPinning ties the workers to their CPUs. Waking a pinned worker takes tens
// of microseconds, so it suits executors that are kept busy. Goroutines that a
// task starts are not pinned; processes are. On systems other than Linux, New
// then fails with an error that matches [errors.ErrUnsupported].
func WithPinning(p Pinning) Option {
	return func(c *config) error {
		if c.pinning = p; p < Unpinned || p > PinToCPU {
			return fmt.Errorf("pinning is %d; it must be Unpinned, PinToGroup or PinToCPU", p)
		}
		return nil
	}
}

// WithCPUs lays the workers out on cpus alone, all of which the process must be
// able to use at the start. Only [WithPinning] keeps them there. While none of
// them is left, the executor uses the other CPUs.
func WithCPUs(cpus topology.Set) Option {
	return func(c *config) error {
		if c.cpus = cpus; cpus.IsEmpty() {
			return errors.New("WithCPUs needs at least one CPU")
		}
		return nil
	}
}

// WithClass adds a class, or redefines one. A worker with several classes to
// choose from takes the heaviest first, but in each round only as many of its
// tasks as its weight, from 1 to 65536. So no class starves.
func WithClass(name Class, weight int, cores Cores) Option {
	return func(c *config) error {
		if cores < AllCores || cores > SlowCores {
			return fmt.Errorf("class %q has cores %d; they must be AllCores, FastCores or SlowCores", name, cores)
		}
		if i := c.classIndex(name); i >= 0 {
			c.classes[i] = class{name, weight, cores}
		} else {
			c.classes = append(c.classes, class{name, weight, cores})
		}
		return checkRange(fmt.Sprintf("the weight of class %q", name), weight, 1<<16)
	}
}

// WithPlacement lets place choose the groups that run each class. It is called
// for every class in New, and again whenever the layout changes. It returns
// some of the groups, or none to leave the choice to the class's [Cores]. If it
// panics, that is handled like a panic in a task. It needs [WithPinning].
func WithPlacement(place func(class Class, groups []Group) []Group) Option {
	return func(c *config) error {
		c.placement = place
		return nil
	}
}

// WithPanicHandler has handle called when a task without a future panics, in
// place of logging the panic and returning it from Close. Several workers may
// call it at once.
func WithPanicHandler(handle func(*PanicError)) Option {
	return func(c *config) error {
		c.onPanic = handle
		return nil
	}
}
