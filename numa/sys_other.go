//go:build !linux

package numa

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/hotline-go/hotline/topology"
)

var errNotLinux = fmt.Errorf("placing threads and memory needs Linux, not %s: %w", runtime.GOOS, errors.ErrUnsupported)

func getcpu() (cpu, node int)                            { return -1, -1 }
func getAffinity() (mask, error)                         { return nil, errNotLinux }
func setAffinity(mask) error                             { return errNotLinux }
func getPolicy() (Policy, error)                         { return Policy{}, errNotLinux }
func allowedNodes() (topology.Set, error)                { return topology.Set{}, errNotLinux }
func setPolicy(Policy) error                             { return errNotLinux }
func mapMemory(int) ([]byte, error)                      { return nil, errNotLinux }
func unmapMemory([]byte) error                           { return errNotLinux }
func bindMemory([]byte, Policy) error                    { return errNotLinux }
func movePages(int, []uintptr, []int32) ([]int32, error) { return nil, errNotLinux }
func residentPages(int, []uintptr, int) ([]int, error)   { return nil, errNotLinux }
