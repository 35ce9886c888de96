//go:build linux

package load

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

// runClient prints the rate that 64 users of a library's client reach.
func runClient(kind, url string) {
	debug.SetGCPercent(800)
	fast := &fasthttp.Client{}
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	var done atomic.Int64
	for range 64 {
		var fastReq fasthttp.Request
		var fastResp fasthttp.Response
		fastReq.SetRequestURI(url)
		req, _ := http.NewRequest(http.MethodGet, url, nil)
		send := func() error { return fast.DoTimeout(&fastReq, &fastResp, 5*time.Second) }
		if kind == "nethttp" {
			send = func() error {
				resp, err := transport.RoundTrip(req)
				if err == nil {
					_, err = io.Copy(io.Discard, resp.Body)
					resp.Body.Close()
				}
				return err
			}
		}
		go func() {
			for ; ; done.Add(1) {
				if err := send(); err != nil {
					log.Fatal(err)
				}
			}
		}()
	}
	time.Sleep(length)
	fmt.Println(float64(done.Load()) / length.Seconds())
}

func library(b *testing.B, kind, url string) result {
	out, err := self(clientCPU, "client "+kind, url).Output()
	if err != nil {
		b.Fatal(err)
	}
	rate, _ := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	return result{rate: rate}
}
