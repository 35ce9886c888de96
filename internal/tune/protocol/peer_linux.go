package protocol

import (
	"cmp"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// Supported is nil where the kernel can name a peer.
var Supported error

// Peer returns the process at the other end, as the kernel saw it connect or
// listen. pid is 0 if that process is outside the caller's PID namespace.
func Peer(conn *net.UnixConn) (pid, uid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, 0, err
	}
	var cred *unix.Ucred
	closed := raw.Control(func(fd uintptr) {
		cred, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err = cmp.Or(closed, os.NewSyscallError("getsockopt", err)); err != nil {
		return 0, 0, err
	}
	return int(cred.Pid), int(cred.Uid), nil
}

func owns(uid int, dir string) bool {
	var stat unix.Stat_t
	return unix.Stat(dir, &stat) == nil && int(stat.Uid) == uid
}
