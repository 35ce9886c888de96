package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	httpload "github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
)

// The limits of the files that describe requests.
const (
	maxURLFile     = 8 << 20
	maxRequestFile = 16 << 20
	maxHeaderFile  = 1 << 20
)

// requestFlags describe the requests of a load sweep. URLs and headers are
// checked only after parsing, because a flag's error would print its value.
type requestFlags struct {
	spec                 httpload.Spec
	urls, headers        []string
	urlFile, body, roots string
	keepAlive            bool
}

func (f *requestFlags) declare(fs *flag.FlagSet) {
	repeated := func(list *[]string, name, usage string) {
		fs.Func(name, usage, func(text string) error {
			*list = append(*list, text)
			return nil
		})
	}
	repeated(&f.urls, "url", "load the server at this `URL`, or 'METHOD URL'; repeat it for several, which take turns")
	fs.StringVar(&f.urlFile, "urls", "", "like -url for each line of `file`; after the first URL, a path will do")
	repeated(&f.headers, "H", "send this `header`, such as 'Accept: text/html', or each line of @FILE; repeat it for several")
	fs.StringVar(&f.spec.Method, "method", "", "the HTTP `method` of the requests (default: GET, or POST with -body)")
	fs.StringVar(&f.body, "body", "", "send this `text`, or the content of @FILE")
	parsedFlag(fs, &f.spec.Statuses, parseStatuses, "status", "the `list` of statuses that count as good (default: 2xx and 304)")
	fs.DurationVar(&f.spec.Timeout, "timeout", 5*time.Second, "fail a request after this `time`; with -bench, go test's -timeout")
	fs.BoolVar(&f.spec.HTTP2, "http2", false, "speak HTTP/2, with or without TLS")
	fs.BoolVar(&f.keepAlive, "keepalive", true, "reuse connections; -keepalive=false makes one for each request")
	parsedFlag(fs, &f.spec.Pipeline, upTo(1024), "pipeline", "keep up to `n` HTTP/1.1 requests in flight on each connection")
	fs.StringVar(&f.roots, "cacert", "", "also trust the PEM certificates in `file`")
	fs.BoolVar(&f.spec.Insecure, "insecure", false, "trust any certificate")
}

func parseStatuses(list string) ([]int, error) {
	var statuses []int
	for word := range strings.SplitSeq(list, ",") {
		status, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || status < 200 || status > 599 {
			return nil, errors.New("want statuses from 200 to 599, such as 200,404")
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// read returns the requests, with the content of the files that the flags name.
func (f *requestFlags) read(stdin io.Reader) (httpload.Spec, error) {
	spec := f.spec
	spec.Close, spec.Body = !f.keepAlive, []byte(f.body)
	if spec.Timeout < time.Millisecond || spec.Timeout > time.Hour {
		return spec, usagef("-timeout must be from 1ms to 1h")
	}
	var errs []error
	content := func(flag, name string, limit int64) []byte {
		data, err := readLimited(name, stdin, limit)
		if err != nil {
			errs = append(errs, fmt.Errorf("-%s: %w", flag, err))
		}
		return data
	}
	// A file's URLs are left as they are: they may come from a log, which others wrote.
	for i, raw := range f.urls {
		where := nth("-url", i, f.urls)
		url, err := text.ExpandURL(raw)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", where, err))
		}
		spec.URLs = append(spec.URLs, httpload.Line{Where: where, Text: url})
	}
	if f.urlFile != "" {
		spec.URLs = append(spec.URLs, httpload.Lines(f.urlFile, scale.Plain(content("urls", f.urlFile, maxURLFile)))...)
	}
	for i, text := range f.headers {
		if name, ok := strings.CutPrefix(text, "@"); ok {
			spec.Headers = append(spec.Headers, httpload.Lines(name, scale.Plain(content("H", name, maxHeaderFile)))...)
		} else {
			spec.Headers = append(spec.Headers, httpload.Line{Where: nth("-H", i, f.headers), Text: text})
		}
	}
	if name, ok := strings.CutPrefix(f.body, "@"); ok {
		spec.Body = content("body", name, maxRequestFile)
	}
	if f.roots != "" {
		spec.Roots = append([]byte{}, scale.Plain(content("cacert", f.roots, maxRequestFile))...)
	}
	return spec, errors.Join(errs...)
}

// nth names one use of a repeated flag.
func nth(flag string, i int, all []string) string {
	if len(all) == 1 {
		return flag
	}
	return fmt.Sprintf("%s number %d", flag, i+1)
}

// readLimited reads a file, or stdin for "-".
func readLimited(name string, stdin io.Reader, limit int64) ([]byte, error) {
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		stdin = f
	}
	data, err := io.ReadAll(io.LimitReader(stdin, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return data, err
}
