package protocol

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/hotline-go/hotline/internal/tune/control"
)

// Patience is how long a client waits for an answer.
const Patience = time.Second

// A Client is a connection to a daemon that has welcomed it.
type Client struct {
	conn    *net.UnixConn
	codec   *Codec
	step    uint64
	release func() bool
}

// Dial connects to the daemon. The connection is closed when ctx ends.
//
// The daemon must run as root, as the caller or as the owner of the socket's
// directory: in a directory such as /tmp, anyone could have taken the name.
func Dial(ctx context.Context, socket string) (*Client, error) {
	dialer := net.Dialer{Timeout: Patience}
	conn, err := dialer.DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn.(*net.UnixConn), codec: NewCodec(conn)}
	c.release = context.AfterFunc(ctx, func() { conn.Close() })
	if err := c.greet(filepath.Dir(socket)); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) greet(dir string) error {
	_, uid, err := Peer(c.conn)
	if err != nil {
		return err
	}
	if uid != 0 && uid != os.Geteuid() && !owns(uid, dir) {
		return fmt.Errorf("the daemon runs as user %d, who is not root, this process's user or the owner of %s", uid, dir)
	}
	if err := c.conn.SetDeadline(time.Now().Add(Patience)); err != nil {
		return err
	}
	var w Welcome
	if err := c.codec.Receive(&w); err != nil {
		return err
	}
	return w.Check()
}

// Step has the daemon decide one step. The decision is within the signals'
// bounds. After an error the client is of no further use.
func (c *Client) Step(config control.Config, s control.Signals) (control.Decision, error) {
	c.step++
	report := Report{c.step, config, s}
	if err := c.conn.SetDeadline(time.Now().Add(Patience)); err != nil {
		return control.Decision{}, err
	}
	if err := c.codec.Send(report); err != nil {
		return control.Decision{}, err
	}
	var reply Reply
	if err := c.codec.Receive(&reply); err != nil {
		return control.Decision{}, err
	}
	if err := reply.Check(report); err != nil {
		return control.Decision{}, err
	}
	return reply.Decision, nil
}

// Close hangs up.
func (c *Client) Close() {
	c.release()
	c.conn.Close()
}
