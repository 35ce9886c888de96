package cli

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
)

func TestScaleLoad(t *testing.T) {
	const secret = "s3cret"
	var seen sync.Map
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen.Store(r.Method+" "+r.URL.Path+" "+string(body), true)
		if r.Header.Get("X-Key") != secret {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	t.Chdir(t.TempDir())
	t.Setenv("SHOP_KEY", secret)
	for name, text := range map[string]string{
		"urls":    "\ufeff# the shop\r\n" + server.URL + "/a?key=" + secret + "\r\n\r\n  GET /b  \r\n",
		"headers": "\ufeffX-Key: " + secret + "\r\n",
		"body":    "order",
		"ca":      string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	const sweep = "-urls urls -cacert ca -H @headers -body @body -timeout 1m -duration 100ms "
	url := "-url " + server.URL + " "
	for _, tc := range []struct {
		args   string
		status int
		want   string
	}{
		{sweep + "-c 1,2 -save saved -html page", 0, "HTTP/1.1, 2 URLs"},
		{sweep + "-rate 100 -json", 0, `"sweep": "rate"`},
		{"saved", 0, "HTTP/1.1, 2 URLs"},
		{"saved saved", 2, "compare several with benchstat"},
		{"saved -c 2", 2, "-c needs -url"},
		{"saved -cpu 2", 2, "does not apply to a saved load sweep"},
		{url + "-insecure -timeout 1m", 2, "answers 403 Forbidden"},
		{"-url " + server.URL + "/c/${SHOP_KEY} -insecure -timeout 1m", 2, "answers 403 Forbidden"},
		{"-url " + server.URL + "/c/${NO_SHOP_KEY}", 2, "not set: ${NO_SHOP_KEY}"},
		{url + "-H X-Key=" + secret, 2, "-H: want a header"},
		{url + "-H @missing", 2, "-H: open missing"},
		{url + server.URL + "/?key=" + secret, 2, "a -url of its own"},
		{server.URL + "/?key=" + secret, 2, "put -url before"},
		{url + "-c 2 -rate 5", 2, "-c or -rate, not both"},
		{url + "-rate fast", 2, "such as 500,1k"},
		{url + "-cpu 1,2", 2, "only for a server that it starts"},
		{url + "-pid 7 -- serve", 2, "not both"},
		{url + "-record x", 2, "needs the server's -pid"},
		{url + "-bench .", 2, "-bench does not apply to -url"},
		{url + "-max-errors 5", 2, "with its sign"},
		{url + "-duration 0", 2, "from 100ms"},
		{url + "-timeout 0", 2, "from 1ms"},
	} {
		var out strings.Builder
		status := Main(append([]string{"scale"}, strings.Fields(tc.args)...), nil, &out, &out)
		if text := out.String(); status != tc.status || !strings.Contains(text, tc.want) || strings.Contains(text, secret) {
			t.Errorf("%s: status %d, want %d and %q in:\n%s", tc.args, status, tc.status, tc.want, text)
		}
	}
	for _, request := range []string{"POST /a order", "GET /b ", "GET /c/" + secret + " "} {
		if _, ok := seen.Load(request); !ok {
			t.Errorf("the server never saw %q", request)
		}
	}
	for _, name := range []string{"saved", "page"} {
		if text, err := os.ReadFile(name); !strings.Contains(string(text), server.URL) || strings.Contains(string(text), secret) {
			t.Errorf("%s (%v):\n%s", name, err, text)
		}
	}
}
