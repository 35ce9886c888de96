//go:build !linux

package load

import "net"

func quicken(c *net.TCPConn) net.Conn { return c }

func thenWait(_ net.Conn, send func() error) func() error { return send }
