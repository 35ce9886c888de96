package diagnose

import "github.com/hotline-go/hotline/cmd/hotline/internal/evidence"

// WaitBuckets lets tests call waitBuckets.
var WaitBuckets = waitBuckets

// Classify says what the runtime is doing in one of a run's stacks.
func Classify(run *evidence.Run, id evidence.StackID) evidence.Activity {
	return newAnalysis(run).stacks[id].activity
}
