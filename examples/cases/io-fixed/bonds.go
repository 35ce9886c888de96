// Package bonds values bonds at the interest rate that a rate server gives.
package bonds

import (
	"encoding/binary"
	"io"
	"math"
	"net"
	"time"
)

// A Client serves one goroutine.
type Client struct {
	conn  net.Conn
	reply [8]byte
	rate  float64
	asked time.Time
}

// Dial connects to the rate server.
func Dial(address string) (*Client, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn}, nil
}

// Close hangs up.
func (c *Client) Close() error { return c.conn.Close() }

// Value returns what daily payments are worth today.
func (c *Client) Value(payments []float64) (float64, error) {
	if err := c.refresh(); err != nil {
		return 0, err
	}
	var value float64
	for day, payment := range payments {
		value += payment / math.Pow(1+c.rate, float64(day)/365)
	}
	return value, nil
}

func (c *Client) refresh() error {
	if time.Since(c.asked) < time.Second {
		return nil
	}
	if _, err := io.WriteString(c.conn, "?"); err != nil {
		return err
	}
	if _, err := io.ReadFull(c.conn, c.reply[:]); err != nil {
		return err
	}
	c.rate = float64(binary.BigEndian.Uint64(c.reply[:])) / 10000
	c.asked = time.Now()
	return nil
}
