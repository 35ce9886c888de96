//go:build !linux

package load

import (
	"net"
	"syscall"
)

func quicken(c net.Conn, _ syscall.RawConn) net.Conn { return c }

func thenWait(_ net.Conn, send func() error) func() error { return send }
