package numa

// Linux keeps node<<12 | cpu in each CPU's TSC_AUX register.
const (
	auxNodeShift = 12
	auxCPUMask   = 1<<auxNodeShift - 1
)

var (
	useRDPID  = hasFeature(7, 2, 22) && agreesWithKernel(rdpid)
	useRDTSCP = !useRDPID && hasFeature(0x80000001, 3, 27) && agreesWithKernel(rdtscp)
)

func current() (cpu, node int) {
	switch {
	case useRDPID:
		return splitAux(rdpid())
	case useRDTSCP:
		return splitAux(rdtscp())
	}
	return getcpu()
}

func splitAux(aux uint32) (cpu, node int) { return int(aux & auxCPUMask), int(aux >> auxNodeShift) }

// hasFeature tests one bit of CPUID's answer; registers 0 to 3 are EAX to EDX.
func hasFeature(leaf uint32, register, bit int) bool {
	const extended = 0x80000000
	if highest, _, _, _ := cpuid(leaf & extended); leaf > highest {
		return false
	}
	a, b, c, d := cpuid(leaf)
	return [4]uint32{a, b, c, d}[register]>>bit&1 != 0
}

// agreesWithKernel guards against sandboxes and emulators, whose register holds
// the host's CPU or nothing. It tries again in case the thread has just moved.
func agreesWithKernel(read func() uint32) bool {
	for range 3 {
		cpu, node := splitAux(read())
		if c, n := getcpu(); c == cpu && n == node {
			return true
		}
	}
	return false
}

func cpuid(leaf uint32) (a, b, c, d uint32)
func rdpid() uint32
func rdtscp() uint32
