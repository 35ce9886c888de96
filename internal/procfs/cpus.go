package procfs

import (
	"slices"
	"strconv"
	"strings"
)

// MachineOn is like [FS.Machine] for some of the CPUs, given in ascending order.
func (p FS) MachineOn(cpus []int) (Machine, error) {
	var sum Machine
	err := p.read("stat", func(text string) error {
		for line := range strings.Lines(text) {
			name, times, _ := strings.Cut(line, " ")
			id, err := strconv.Atoi(strings.TrimPrefix(name, "cpu"))
			if _, wanted := slices.BinarySearch(cpus, id); err != nil || !wanted {
				continue
			}
			var m Machine
			if err := m.parseStat("cpu " + times); err != nil {
				return err
			}
			sum = Machine{sum.CPUs + 1, sum.Busy + m.Busy, sum.Idle + m.Idle, sum.Steal + m.Steal, sum.Interrupts + m.Interrupts}
		}
		return nil
	})
	return sum, err
}
