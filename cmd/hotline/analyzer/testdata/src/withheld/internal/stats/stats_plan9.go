package stats

func init() { merge([]int{1}) }
