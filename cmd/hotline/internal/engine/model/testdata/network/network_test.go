// Package network serves itself over loopback while another goroutine spins.
package network

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

func TestEcho(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go io.Copy(conn, conn)
		}
	}()
	var done atomic.Bool
	defer done.Store(true)
	go func() {
		for !done.Load() {
		}
	}()

	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			conn, err := net.Dial("tcp", listener.Addr().String())
			if err != nil {
				t.Error(err)
				return
			}
			defer conn.Close()
			lines := bufio.NewScanner(conn)
			for i := range 50 {
				fmt.Fprintln(conn, i)
				if !lines.Scan() || lines.Text() != fmt.Sprint(i) {
					t.Errorf("echo %d: got %q, %v", i, lines.Text(), lines.Err())
				}
			}
		})
	}
	wg.Wait()
}
