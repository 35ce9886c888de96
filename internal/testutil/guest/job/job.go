// Package job is the contract between the guest command on the host, the
// guest's init, and the tests that run there.
package job

// A Shape is one of the machines that the rig can boot.
type Shape string

// The shapes. CONTRIBUTING.md describes them.
const (
	TwoNodes Shape = "two-nodes"
	Odd      Shape = "odd"
	Wide     Shape = "wide"
	Sparse   Shape = "sparse"
)

const (
	// File is where init finds the Job, as JSON.
	File = "/job.json"

	// Bin holds the programs that a package carries into the guest.
	Bin = "/bin"

	// BootParam, followed by "=" and the Shape, is on the kernel's command line
	// in a guest and nowhere else.
	BootParam = "hotline.guest"

	// Env is set by init, so that a test can tell a broken guest from a host.
	Env = "HOTLINE_GUEST"
)

// A Job is the one program that a guest runs.
type Job struct {
	Args  []string
	Dir   string
	Shape Shape

	// Marker is printed before the program's exit status. QEMU's own status
	// says nothing about what happened inside.
	Marker string
}
