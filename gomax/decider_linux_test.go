package gomax

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

const welcome = `{"hotline_tune":1}` + "\n"

func reply(step, procs int) string {
	return fmt.Sprintf(`{"step":%d,"decision":{"procs":%d,"held":%[2]d,"advice":%[2]d}}`+"\n", step, procs)
}

// fakeDaemon sends each peer the first of its messages, then one more for each
// report, and then falls silent.
func fakeDaemon(t *testing.T, messages ...string) (socket string) {
	dir, err := os.MkdirTemp("", "gomax") // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket = filepath.Join(dir, "s")
	l, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			reports := bufio.NewScanner(conn)
			for _, m := range messages {
				fmt.Fprint(conn, m)
				reports.Scan()
			}
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	return socket
}

func TestFaultyDaemon(t *testing.T) {
	for name, tc := range map[string]struct {
		messages []string
		want     string
	}{
		"above the bounds": {[]string{welcome, reply(1, 3), reply(2, 64)}, "for bounds of 2 to 4"},
		"below the bounds": {[]string{welcome, reply(1, 3), reply(2, 1)}, "for bounds of 2 to 4"},
		"wrong step":       {[]string{welcome, reply(7, 3)}, "a reply to step 7"},
		"not JSON":         {[]string{welcome, "\x00\xff\n"}, "not the protocol"},
		"endless line":     {[]string{welcome, strings.Repeat("3", 1<<16)}, "a line of over"},
		"half a reply":     {[]string{welcome, `{"step":1,`}, "timeout"},
		"another version":  {[]string{`{"hotline_tune":2}` + "\n"}, "version 2"},
		"another service":  {[]string{"220 ready\r\n"}, "not the protocol"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c := r.start(t, Min(2), Max(4), Daemon(fakeDaemon(t, tc.messages...)))
			for began := time.Now(); r.logged(tc.want) == 0 || c.Stats().Daemon || c.Stats().Procs != 4; time.Sleep(5 * time.Millisecond) {
				if procs := runtime.GOMAXPROCS(0); procs < 2 || procs > 4 || time.Since(began) > 2*time.Minute {
					c.Stop()
					t.Fatalf("GOMAXPROCS is %d, log:\n%s", procs, &r.log)
				}
			}
		})
	}
}
