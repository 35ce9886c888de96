package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Listen creates the socket, in place of one that a dead daemon has left. Call
// release after closing the listener.
//
// Anyone may connect: it is the daemon that checks its peers, and tells those
// that it refuses why.
func Listen(socket string) (l *net.UnixListener, release func(), err error) {
	if room := len(unix.RawSockaddrUnix{}.Path) - 1; len(socket) > room {
		return nil, nil, fmt.Errorf("the socket's path has %d bytes, and the kernel allows %d", len(socket), room)
	}
	if socket == "" || strings.HasPrefix(socket, "@") {
		return nil, nil, fmt.Errorf("the socket must be a file, and %q is not a file's name", socket)
	}
	if info, err := os.Lstat(socket); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, nil, fmt.Errorf("%s exists and is not a socket", socket)
	}
	lock, err := lockFile(socket + ".lock")
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, nil, fmt.Errorf("another daemon is serving %s", socket)
	}
	if err != nil {
		return nil, nil, err
	}
	if l, err = listen(socket); err != nil {
		lock.Close()
		return nil, nil, err
	}
	return l, func() { lock.Close() }, nil
}

func lockFile(name string) (*os.File, error) {
	if err := makeReachable(filepath.Dir(name)); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// makeReachable creates what is missing of dir, open to all whatever the umask.
// It leaves the modes of existing directories alone.
func makeReachable(dir string) error {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeReachable(filepath.Dir(dir)); err != nil {
		return err
	}
	switch err := os.Mkdir(dir, 0o755); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return os.Chmod(dir, 0o755)
}

func listen(socket string) (*net.UnixListener, error) {
	address := &net.UnixAddr{Name: socket, Net: "unix"}
	l, err := net.ListenUnix("unix", address)
	if errors.Is(err, unix.EADDRINUSE) {
		// Only a socket on which nobody listens refuses a connection.
		conn, dialErr := net.DialUnix("unix", nil, address)
		if dialErr == nil {
			conn.Close()
		}
		if !errors.Is(dialErr, unix.ECONNREFUSED) {
			return nil, fmt.Errorf("another program is using %s", socket)
		}
		if err = os.Remove(socket); err == nil {
			l, err = net.ListenUnix("unix", address)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(socket, 0o666); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}
