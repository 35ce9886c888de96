package diagnose

import "time"

// These are all the numbers that decide a diagnosis and are not measured, each
// with its reason. Shares are of the CPUs that the program had work for, so none
// depends on the size of the machine.
const (
	// alpha is the chance that an interval misses the truth.
	alpha = 0.05

	// What is reported. Two timings of the same code differ by about a tenth on a
	// shared machine, so a smaller loss could not be shown to have been cured.
	largeAccount = 0.10 // an account that loses this much holds a finding
	largeSite    = 0.05 // a site of this size is named; smaller ones are summed
	smallAccount = 0.05 // an account below this is ruled out, if it could have been seen
	// largeLoss is the most that a healthy run may lose to small accounts together,
	// or leave unexplained. It is also the bar for the accounts that every machine
	// has some of: other processes, caches that the CPUs share, and the imbalance that
	// comes from CPUs of unequal speed. One whose sibling is busy runs at about two thirds.
	largeLoss = 0.20
	// largeModelLoss is the same for a predicted loss, which is itself off by a factor
	// of about 1.3 as often as not.
	largeModelLoss = 1.0 / 3
	// maxGain bounds an estimate that nothing else bounds: by then another limit
	// will have been reached.
	maxGain = 20

	// How much evidence is needed.
	MinSamples  = 300  // an account of largeSite then has 15 samples
	minMoments  = 20   // looks at the goroutines, for a share to be known within a half
	minArrivals = 3    // at a place where goroutines wait, to tell it from one where they are parked
	minParallel = 0.05 // of the samples beside another goroutine, for silence to mean anything
	minPeriods  = 3    // in which a quota stopped the program, since its start alone can use up two
	// minWatch is the shortest watch in which /proc/stat, which moves in steps of
	// 10 ms, says who had the CPUs.
	minWatch = 300 * time.Millisecond

	// How a cache line is judged. Handing an object from one goroutine to another
	// makes a conflict or two; a line that is fought over makes dozens in a burst.
	minWatched = 6    // conflicts in exact order that prove a line shared
	minPairs   = 3    // coinciding samples that do, where no watchpoint looked
	minSame    = 0.25 // of the conflicts over the same bytes, for true sharing
	minApart   = 0.6  // of the conflicts that padding would spare, for false sharing
	// transferCost is the most that one move of a line is taken to cost when there is
	// no timing. Machines range from 20 ns within a die to about this across sockets.
	transferCost = 150 * time.Nanosecond

	// What the words for goroutines mean.
	mostly     = 0.5  // more than this part is "most"
	saturated  = 0.8  // a goroutine that is busy for this part of the time cannot do more
	background = 0.10 // goroutines with less of the CPU time than this do not set the pace
	// steady is the most variance that the number of goroutines in a bounded pool
	// has, as a part of what independent goroutines would show.
	steady = 1.0 / 3

	// Facts about the kernel and the runtime.
	// wakeUp is how long a thread takes to reach a CPU that nobody else wants.
	// virtualWakeUp is the steal time that a halted virtual CPU shows on being woken.
	wakeUp, virtualWakeUp = 20 * time.Microsecond, 200 * time.Microsecond
	// maxKernelPerCall is the most time in a system call for each unit of time at its
	// instruction. It is used where the kernel's time cannot be sampled.
	maxKernelPerCall = 100
	// largeHeap is the live heap from which marking costs more than the fixed part of
	// a collection: four times the smallest heap goal.
	largeHeap = 16 << 20

	// NUMA. Threads that roam over two nodes make half of their accesses remotely.
	minRemote        = 0.3  // of the accesses to large data
	minRemoteSamples = 30   // on remote pages, to show a pattern
	minRemoteLoads   = 1e-4 // per instruction, where the processor counts them
)
