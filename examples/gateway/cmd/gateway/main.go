// Gateway serves the shop's API, and its metrics and profiles on a second port.
// The environment variable GATEWAY_KEY holds the key that signs the tokens.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof" // on http.DefaultServeMux, which only the admin port serves
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hotline-go/hotline/examples/gateway"
	"github.com/hotline-go/hotline/examples/gateway/plain"
	"github.com/hotline-go/hotline/examples/gateway/tuned"
)

var (
	listen    = flag.String("listen", "127.0.0.1:8080", "the `address` of the API")
	adminPort = flag.String("admin", "6060", "the loopback `port` of /metrics and /debug/pprof/")
	backend   = flag.String("backend", "http://127.0.0.1:8081", "the backend's `URL`")
	rate      = flag.Int("rate", 100_000, "requests a second that one client may make")
	cacheSize = flag.Int("cache", 10_000, "responses to cache")
	useTuned  = flag.Bool("tuned", false, "use the cures for what hotline found")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("gateway: ")
	flag.Parse()
	config, err := configure()
	if err != nil {
		log.Fatal(err)
	}
	newParts := plain.Parts
	if *useTuned {
		newParts = tuned.Parts
	}
	parts := newParts(config)

	prometheus.MustRegister(parts.Metrics)
	http.Handle("GET /metrics", promhttp.Handler())
	runtime.SetMutexProfileFraction(100)
	runtime.SetBlockProfileRate(int(time.Millisecond))

	if err := serve(gateway.New(config, parts)); err != nil {
		log.Fatal(err)
	}
}

func configure() (gateway.Config, error) {
	key := os.Getenv("GATEWAY_KEY")
	target, err := url.Parse(*backend)
	switch {
	case key == "":
		return gateway.Config{}, errors.New("set GATEWAY_KEY to the key that signs the tokens")
	case err != nil || target.Host == "":
		return gateway.Config{}, fmt.Errorf("-backend %q is not a URL such as http://127.0.0.1:8081", *backend)
	case *rate < 1 || *cacheSize < 1:
		return gateway.Config{}, errors.New("-rate and -cache must be at least 1")
	}
	return gateway.Config{
		Backend: target,
		Transport: &http.Transport{
			DialContext:           (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			MaxIdleConnsPerHost:   512,
			IdleConnTimeout:       90 * time.Second,
			ResponseHeaderTimeout: 10 * time.Second,
			DisableCompression:    true,
		},
		Key:       []byte(key),
		Rate:      float64(*rate),
		Burst:     *rate,
		CacheSize: *cacheSize,
		CacheTTL:  time.Minute,
		Now:       time.Now,
	}, nil
}

// serve runs until a signal comes, and then lets the requests under way finish.
func serve(api http.Handler) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	public, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	admin, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", *adminPort))
	if err != nil {
		return err
	}
	fmt.Printf("API http://%s admin http://%s\n", public.Addr(), admin.Addr())

	server := &http.Server{Handler: api, ReadTimeout: 30 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 2)
	go func() { failed <- server.Serve(public) }()
	go func() { failed <- (&http.Server{ReadHeaderTimeout: 10 * time.Second}).Serve(admin) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return server.Shutdown(grace)
}
