// Backend serves the shop that stands behind the gateway.
package main

import (
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/hotline-go/hotline/examples/gateway/internal/backend"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8081", "the `address` to serve")
	flag.Parse()
	server := &http.Server{Addr: *listen, Handler: backend.New(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
