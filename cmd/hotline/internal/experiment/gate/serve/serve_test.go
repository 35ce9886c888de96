package serve

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
)

func call(s *Server, method, target string) *httptest.ResponseRecorder {
	const webhook = `{"name":"shop","namespace":"test","phase":"Progressing","checksum":"85d5","metadata":{"canary":"http://example.com"}}`
	w := httptest.NewRecorder()
	s.Handler().ServeHTTP(w, httptest.NewRequest(method, target, strings.NewReader(webhook)))
	return w
}

func TestOnlyAFreshPassAdvances(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, tc := range []struct {
			published gate.Verdict
			age       time.Duration
			served    gate.Verdict
			status    int
		}{
			{gate.Pass, time.Minute, gate.Pass, 200},
			{gate.Fail, 0, gate.Fail, 412},
			{gate.Inconclusive, 0, gate.Inconclusive, 409},
			{gate.Pass, time.Minute + 1, gate.Inconclusive, 409},
			{gate.Fail, time.Hour, gate.Inconclusive, 409},
		} {
			s := New(&gate.Report{Verdict: tc.published, Reason: "because"}, time.Minute)
			time.Sleep(tc.age)

			argo := call(s, http.MethodGet, "/verdict")
			var got struct {
				Verdict gate.Verdict `json:"verdict"`
				Stale   bool         `json:"stale"`
			}
			err := json.Unmarshal(argo.Body.Bytes(), &got)
			if err != nil || argo.Code != 200 || got.Verdict != tc.served || got.Stale != (tc.age > time.Minute) {
				t.Errorf("%+v: Argo Rollouts got %d %s", tc, argo.Code, argo.Body)
			}
			if flagger := call(s, http.MethodPost, "/flagger"); flagger.Code != tc.status || !strings.HasPrefix(flagger.Body.String(), string(tc.served)+": ") {
				t.Errorf("%+v: Flagger got %d %s", tc, flagger.Code, flagger.Body)
			}
		}
	})
}

func TestAWebhookAtTheWrongPathDoesNotAdvance(t *testing.T) {
	s := New(&gate.Report{Verdict: gate.Fail}, time.Hour)
	for _, path := range []string{"/", "/verdict", "/healthz", "/flagger/", "/other"} {
		if code := call(s, http.MethodPost, path).Code; code < 400 {
			t.Errorf("POST %s answers %d", path, code)
		}
	}
	if page := call(s, http.MethodGet, "/"); page.Code != 200 || !strings.Contains(page.Body.String(), "Canary: fail") {
		t.Errorf("the page answers %d", page.Code)
	}
}

func TestLoopbackIsTheDefault(t *testing.T) {
	for _, address := range []string{":0", "0"} {
		l, err := Listen(address)
		if err != nil {
			t.Fatal(err)
		}
		if l.Close(); !l.Addr().(*net.TCPAddr).IP.IsLoopback() {
			t.Errorf("%q listens on %s", address, l.Addr())
		}
	}
}
