// Package keeper sees to it that the processes which this one starts, and those
// that they start in turn, do not outlive it when it fails or is killed.
//
// On Linux and macOS, [Enter] turns the process into three. The front keeps the
// PID that the user knows, and only passes signals and the exit status along.
// Its child is the keeper, which adopts orphans and outlives the others. The
// keeper's child does the work, in the front's process group, so that it and its
// children keep the terminal. A process group of their own would cost them that,
// and a parent-death signal reaches no grandchild.
//
// On Windows a job object does the same. On macOS, which lets no process adopt
// another, one that has already lost its parent is out of reach.
package keeper
