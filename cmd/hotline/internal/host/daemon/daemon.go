// Package daemon is "hotline tune": it runs the control law for each process
// that connects, within that process's share of the CPUs.
//
// Each connection has goroutines of its own, and the one lock is never held
// across a system call, so a client can stall nobody but itself.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/internal/tune/protocol"
)

const (
	// maxClients is a limit per user, so that one user cannot shut another out.
	maxClients = 256
	// surveyPause is how often demands are measured and the CPUs divided.
	surveyPause = 500 * time.Millisecond
)

// Options configure a daemon.
type Options struct {
	Users    []int // who may connect, besides root and the daemon's own user
	AllUsers bool
	// MaxTraced is the number of clients whose waits eBPF times. Each adds a
	// little to every context switch on the host.
	MaxTraced int
	Log       *slog.Logger
}

// A Daemon serves the processes of one host.
type Daemon struct {
	Options
	proc     procfs.FS
	patience time.Duration

	tracers chan struct{} // holds a token for each traced client
	loading sync.Mutex    // one eBPF load at a time

	mu       sync.Mutex
	clients  map[int]*client // by PID
	refused  uint64
	dropped  uint64
	lastSaid map[string]time.Time // by message
}

// New returns a daemon. Outside Linux its error matches [errors.ErrUnsupported].
func New(o Options) (*Daemon, error) {
	proc, err := procfs.Host()
	if err != nil {
		return nil, err
	}
	return &Daemon{
		Options: o, proc: proc, patience: defaultPatience, tracers: make(chan struct{}, o.MaxTraced),
		clients: map[int]*client{}, lastSaid: map[string]time.Time{},
	}, nil
}

// Serve serves until ctx ends. It then closes l and hangs up on every client.
func (d *Daemon) Serve(ctx context.Context, l *net.UnixListener) {
	var running sync.WaitGroup
	defer running.Wait()
	context.AfterFunc(ctx, func() { l.Close() })
	running.Go(func() {
		for wait.Sleep(ctx, surveyPause) {
			d.divide()
		}
	})
	for ctx.Err() == nil {
		conn, err := l.AcceptUnix()
		if err == nil {
			running.Go(func() { d.serve(ctx, conn) })
		} else if wait.Sleep(ctx, 100*time.Millisecond) { // out of descriptors, most likely
			d.warn(time.Minute, "cannot accept a connection", "error", err)
		}
	}
}

// warn logs a message at most once in a while, so that peers cannot fill the log.
func (d *Daemon) warn(every time.Duration, message string, args ...any) {
	d.mu.Lock()
	last, said := d.lastSaid[message]
	due := !said || time.Since(last) >= every
	if due {
		d.lastSaid[message] = time.Now()
	}
	d.mu.Unlock()
	if due {
		d.Log.Warn(message, args...)
	}
}

func (d *Daemon) serve(ctx context.Context, conn *net.UnixConn) {
	defer conn.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { conn.Close() })

	codec, welcome := protocol.NewCodec(conn), protocol.Welcome{Version: protocol.Version}
	pid, uid, err := protocol.Peer(conn)
	var c *client
	if err == nil {
		c, err = d.admit(pid, uid, hangUp)
	}
	if err != nil {
		d.count(&d.refused)
		d.warn(time.Second, "peer refused", "pid", pid, "uid", uid, "reason", err)
		welcome.Refusal = err.Error()
		_ = codec.Send(welcome) // a new socket has room for it, and the peer may have gone
		return
	}
	defer d.remove(c)
	if codec.Send(welcome) != nil {
		return
	}

	var surveying sync.WaitGroup
	surveying.Go(func() { d.survey(ctx, c) })
	err = d.converse(ctx, c, conn, codec)
	hangUp()
	surveying.Wait()
	if errors.Is(err, protocol.ErrNonsense) || errors.Is(err, os.ErrDeadlineExceeded) {
		d.count(&d.dropped)
		d.warn(time.Second, "client dropped", "pid", pid, "name", c.name, "reason", err)
	}
}

func (d *Daemon) count(n *uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	*n++
}

// admit checks a peer and registers it.
func (d *Daemon) admit(pid, uid int, hangUp func()) (*client, error) {
	if uid != 0 && uid != os.Geteuid() && !d.AllUsers && !slices.Contains(d.Users, uid) {
		return nil, fmt.Errorf("user %d may not connect: start hotline tune with -allow %[1]d", uid)
	}
	if pid == 0 {
		return nil, errors.New("the process is outside the daemon's PID namespace: run the daemon on the host, or with hostPID")
	}
	p, err := d.proc.Process(pid)
	if err != nil {
		return nil, fmt.Errorf("the daemon cannot see the process in /proc: %w", err)
	}
	c := newClient(p, uid, hangUp)

	d.mu.Lock()
	defer d.mu.Unlock()
	// One process gets one share, however often it connects.
	if old := d.clients[pid]; old != nil {
		old.hangUp()
	} else if d.clientsOf(uid) >= maxClients {
		return nil, fmt.Errorf("the daemon already serves %d processes of user %d", maxClients, uid)
	}
	d.clients[pid] = c
	return c, nil
}

// clientsOf counts a user's clients. The caller holds the lock.
func (d *Daemon) clientsOf(uid int) (n int) {
	for _, c := range d.clients {
		if c.uid == uid {
			n++
		}
	}
	return n
}

func (d *Daemon) remove(c *client) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.clients[c.pid] == c {
		delete(d.clients, c.pid)
	}
}

// divide gives each client that has been measured its share.
func (d *Daemon) divide() {
	d.mu.Lock()
	clients := slices.DeleteFunc(d.sorted(), func(c *client) bool { return c.claim.cpus.IsEmpty() })
	claims := make([]claim, len(clients))
	for i, c := range clients {
		claims[i] = c.claim
	}
	d.mu.Unlock()

	shares := divide(claims)

	d.mu.Lock()
	defer d.mu.Unlock()
	for i, c := range clients {
		c.share = settle(c.share, shares[i], claims[i].limit)
	}
}

// sorted lists the clients by PID. The caller holds the lock.
func (d *Daemon) sorted() []*client {
	return slices.SortedFunc(maps.Values(d.clients), func(a, b *client) int { return a.pid - b.pid })
}
