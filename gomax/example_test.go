package gomax_test

import (
	"log"
	"net/http"
	"sync/atomic"

	"github.com/hotline-go/hotline/gomax"
)

func Example() {
	var served atomic.Int64
	c, err := gomax.Start(gomax.Work(served.Load), gomax.Min(2))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Stop()

	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		defer served.Add(1)
		w.WriteHeader(http.StatusNoContent)
	})
	http.HandleFunc("/metrics/gomax", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_ = c.WriteMetrics(w)
	})
	log.Print(http.ListenAndServe("localhost:8080", nil))
}
