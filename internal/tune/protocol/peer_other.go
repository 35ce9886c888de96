//go:build !linux

package protocol

import (
	"errors"
	"fmt"
	"net"
)

// Supported is nil where the kernel can name a peer.
var Supported = fmt.Errorf("the daemon needs Linux: %w", errors.ErrUnsupported)

// Peer returns the process at the other end.
func Peer(*net.UnixConn) (pid, uid int, err error) { return 0, 0, Supported }

func owns(int, string) bool { return false }
