//go:build !linux

package daemon

import (
	"net"

	"github.com/hotline-go/hotline/internal/tune/protocol"
)

// Listen creates the socket.
func Listen(string) (l *net.UnixListener, release func(), err error) {
	return nil, nil, protocol.Supported
}
