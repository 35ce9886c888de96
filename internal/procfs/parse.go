package procfs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// tick is USER_HZ, which is 100 on every architecture that Go supports.
	tick = 10 * time.Millisecond
	// maxCPUs is well above the kernel's largest NR_CPUS.
	maxCPUs = 1 << 16
)

func (p *Process) parseStat(text string) error {
	// The name may itself hold spaces and parentheses.
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	if open < 0 || end < open {
		return errors.New("no process name")
	}
	const utime, stime, starttime = 11, 12, 19 // counted from the field after the name
	n, err := numbers(text[end+1:], utime, stime, starttime)
	if err != nil {
		return err
	}
	p.Name, p.Started = text[open+1:end], n[2]
	p.User, p.System = time.Duration(n[0])*tick, time.Duration(n[1])*tick
	return nil
}

func (t *Thread) parseSchedstat(text string) error {
	n, err := numbers(text, 0, 1, 2)
	if err != nil {
		return err
	}
	t.Run, t.Wait, t.Timeslices = time.Duration(n[0]), time.Duration(n[1]), n[2]
	return nil
}

func (t *Thread) parseStatus(text string) error {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		var err error
		switch key {
		case "Cpus_allowed_list":
			t.CPUs, err = parseCPUList(value)
		case "voluntary_ctxt_switches":
			t.Voluntary, err = strconv.ParseInt(value, 10, 64)
		case "nonvoluntary_ctxt_switches":
			t.Involuntary, err = strconv.ParseInt(value, 10, 64)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func (m *Machine) parseStat(text string) error {
	total, rest, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(total, "cpu ") {
		return errors.New("no cpu line")
	}
	const user, nice, system, idle, iowait, irq, softirq, steal = 1, 2, 3, 4, 5, 6, 7, 8
	n, err := numbers(total, user, nice, system, irq, softirq, idle, iowait, steal)
	if err != nil {
		return err
	}
	m.Busy = time.Duration(n[0]+n[1]+n[2]+n[3]+n[4]) * tick
	m.Idle = time.Duration(n[5]+n[6]) * tick
	m.Steal = time.Duration(n[7]) * tick
	m.Interrupts = time.Duration(n[3]+n[4]) * tick
	for line := range strings.Lines(rest) {
		if strings.HasPrefix(line, "cpu") {
			m.CPUs++
		}
	}
	return nil
}

// numbers parses the fields of text that stand at the given indexes.
func numbers(text string, indexes ...int) ([]int64, error) {
	fields := strings.Fields(text)
	out := make([]int64, len(indexes))
	for i, index := range indexes {
		if index >= len(fields) {
			return nil, fmt.Errorf("%d fields, want at least %d", len(fields), index+1)
		}
		n, err := strconv.ParseUint(fields[index], 10, 63)
		if err != nil {
			return nil, err
		}
		out[i] = int64(n)
	}
	return out, nil
}

// parseCPUList parses the kernel's list format, such as "0-3,8".
func parseCPUList(list string) ([]int, error) {
	var cpus []int
	for part := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		lo, errLo := strconv.Atoi(from)
		hi, errHi := strconv.Atoi(to)
		if errLo != nil || errHi != nil || hi < lo || hi >= maxCPUs || len(cpus) >= maxCPUs {
			return nil, fmt.Errorf("bad CPU range %q", part)
		}
		for cpu := lo; cpu <= hi; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	slices.Sort(cpus)
	return slices.Compact(cpus), nil
}
