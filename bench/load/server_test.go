//go:build linux

// Package load compares hotline's load generator with wrk, and with the HTTP
// clients that it could have used.
package load

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sys/unix"
)

// The server and the generator each get a CPU.
const serverCPU, clientCPU = "1", "0"

// TestMain lets the test binary stand in for the servers and the clients.
func TestMain(m *testing.M) {
	switch role, kind, _ := strings.Cut(os.Getenv("ROLE"), " "); role {
	case "server":
		serve(kind)
	case "client":
		runClient(kind, os.Args[1])
	default:
		os.Exit(m.Run())
	}
}

func serve(kind string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/\n", l.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends with the benchmark
		os.Exit(0)
	}()
	if kind == "fasthttp" {
		log.Fatal(fasthttp.Serve(l, func(c *fasthttp.RequestCtx) { c.SetBodyString("hello") }))
	}
	log.Fatal(http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// wrk adds made-up samples for each latency over twice the mean. These have none.
		if kind == "sleep" {
			sleep(time.Millisecond + rand.N(4*time.Millisecond))
		}
		fmt.Fprint(w, "hello")
	})))
}

// sleep is exact. time.Sleep in an idle process is up to a millisecond late, by
// an amount that depends on how the requests arrive.
func sleep(d time.Duration) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK)
	if err != nil {
		log.Fatal(err)
	}
	timer := os.NewFile(uintptr(fd), "timer")
	defer timer.Close()
	_ = unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
	_, _ = timer.Read(make([]byte, 8))
}

// self returns a command that runs the test binary in a role.
func self(cpu, role string, args ...string) *exec.Cmd {
	cmd := exec.Command("taskset", append([]string{"-c", cpu, os.Args[0]}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "ROLE="+role), os.Stderr
	return cmd
}

// start starts a server for the length of the benchmark, and returns its URL.
func start(b *testing.B, kind string) string {
	cmd := self(serverCPU, "server "+kind)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		in.Close()
		_ = cmd.Wait()
	})
	url, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		b.Fatal(err)
	}
	return strings.TrimSpace(url)
}
