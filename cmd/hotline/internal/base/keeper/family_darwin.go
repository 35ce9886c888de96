package keeper

import "golang.org/x/sys/unix"

func adoptOrphans() {}

// family returns each process's children.
func family() map[int][]int {
	children := map[int][]int{}
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // without the list, none can be found
	for _, p := range all {
		children[int(p.Eproc.Ppid)] = append(children[int(p.Eproc.Ppid)], int(p.Proc.P_pid))
	}
	return children
}
