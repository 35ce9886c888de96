//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testservice"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
)

const (
	backendTime = 2 * time.Millisecond
	quotaPeriod = 100 * time.Millisecond
	warmUp      = 300 * time.Millisecond
	maxInFlight = 256
)

// try runs one trial.
func try(ctx context.Context, name string) (*gate.Report, error) {
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	args := []string{"gate", "-json"}
	id := time.Now().UnixNano()
	for side, f := range map[string]fault{"base": {}, "canary": faults[name]} {
		url, err := start(ctx, &wg, f)
		if err != nil {
			return nil, err
		}
		if args = append(args, "-"+side, url); *keep != "" {
			args = append(args, "-save-"+side, filepath.Join(*keep, fmt.Sprintf("%s-%d.%s", name, id, side)))
		}
	}
	wait.Sleep(ctx, warmUp)
	cmd := exec.CommandContext(ctx, *hotline, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	r := new(gate.Report)
	if json.Unmarshal(out, r) != nil {
		return nil, fmt.Errorf("no report: %w", err)
	}
	return r, nil
}

// start runs a service, its backend and its load until ctx ends.
func start(ctx context.Context, wg *sync.WaitGroup, f fault) (url string, err error) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(backendTime + f.delay)
		if rand.Float64() < f.unavailable {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	context.AfterFunc(ctx, backend.Close)

	o := testservice.Options{Backend: backend.URL, Steps: *steps}
	if f.build != nil {
		f.build(&o)
	}
	options, _ := json.Marshal(o)
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, self, "-serve", string(options))
	out, err := cmd.StdoutPipe()
	if err == nil {
		_, err = cmd.StdinPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	url, err = bufio.NewReader(out).ReadString('\n')
	url = strings.TrimSpace(url)
	wg.Go(func() { _ = cmd.Wait() }) // it is killed
	wg.Go(func() { load(ctx, url+"/order", f.cause == "") })
	if f.stopped > 0 {
		wg.Go(func() { squeeze(ctx, cmd.Process, f.stopped) })
	}
	return url, err
}

// serve is the body of a service's process, which ends with its parent.
func serve(options string) error {
	var o testservice.Options
	if err := json.Unmarshal([]byte(options), &o); err != nil {
		return err
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	runtime.SetMutexProfileFraction(10)
	fmt.Printf("http://%s\n", l.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	return http.Serve(l, testservice.New(o))
}

// load sends requests at random times, whether or not earlier ones are answered.
func load(ctx context.Context, url string, healthy bool) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: maxInFlight}}
	defer client.CloseIdleConnections()
	inFlight := make(chan struct{}, maxInFlight)
	for next := time.Now(); ctx.Err() == nil; time.Sleep(time.Until(next)) {
		next = next.Add(time.Duration(rand.ExpFloat64() / *rate * float64(time.Second)))
		if healthy && len(inFlight) == maxInFlight {
			giveUp(errors.New("this machine cannot keep up with the load: lower -lanes or -rate"))
		}
		inFlight <- struct{}{}
		go func() {
			defer func() { <-inFlight }()
			if resp, err := client.Get(url); err == nil {
				_, _ = io.Copy(io.Discard, resp.Body)
				resp.Body.Close()
			}
		}()
	}
}

// squeeze does to a process what a CPU quota does, and needs no cgroup.
func squeeze(ctx context.Context, p *os.Process, stopped time.Duration) {
	for ctx.Err() == nil && p.Signal(syscall.SIGSTOP) == nil {
		time.Sleep(stopped)
		_ = p.Signal(syscall.SIGCONT) // if it has gone, the loop ends
		time.Sleep(quotaPeriod - stopped)
	}
}
