package baseline

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	goversion "go/version"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

const (
	version = 1
	// MaxSize is the size of the largest file that is read.
	MaxSize = 4 << 20

	headerFormat  = "hotline baseline %d"
	machineFormat = "cores %d line %d"
	legend        = "# package  benchmark  cause  transfers/op  wait-ticks/op  subject"
	releasePrefix = "# Written with " // a comment, so that format 1 stays as it is
	noBenchmark   = "-"
)

// Encode writes b as text, one finding to a line, in an order that keeps diffs small.
func (b *Baseline) Encode(w io.Writer) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, headerFormat+"\n"+machineFormat+"\n", version, b.Cores, b.LineSize)
	if b.release != "" {
		out.WriteString(releasePrefix + b.release + "\n")
	}
	out.WriteString(b.top + legend + "\n")
	for _, e := range slices.SortedStableFunc(slices.Values(b.entries), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.pkg, b.pkg), cmp.Compare(a.benchmark, b.benchmark), cmp.Compare(a.subject, b.subject), cmp.Compare(a.cause, b.cause))
	}) {
		fmt.Fprintf(&out, "%s%s  %s  %s  %s  %s  %s\n",
			e.comment, e.pkg, cmp.Or(e.benchmark, noBenchmark), e.cause, text.TwoDigits(e.transfers), text.TwoDigits(e.waitTicks), e.subject)
	}
	out.WriteString(b.bottom)
	_, err := w.Write(out.Bytes())
	return err
}

// ReadFile reads a baseline. If there is no such file, the error matches [os.ErrNotExist].
func ReadFile(name string) (*Baseline, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit for a baseline, %d MB", name, MaxSize>>20)
	}
	return parse(name, data)
}

func parse(name string, data []byte) (*Baseline, error) {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s is in UTF-16: save it as UTF-8", name)
	}
	b := new(Baseline)
	steps := []func([]string) error{parseHeader, b.parseMachine}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(data), "\ufeff"))
	lines := bufio.NewScanner(strings.NewReader(text))
	lines.Buffer(nil, MaxSize+1)
	var top, comment strings.Builder
	for n := 1; lines.Scan(); n++ {
		words := strings.Fields(lines.Text())
		release, isRelease := strings.CutPrefix(strings.Join(words, " "), releasePrefix)
		switch {
		case len(words) == 0:
			continue
		case isRelease && goversion.IsValid(release):
			b.release = goversion.Lang(release)
			continue
		case slices.Equal(words, strings.Fields(legend)):
			top.WriteString(comment.String())
			comment.Reset()
			continue
		case strings.HasPrefix(words[0], "#"):
			comment.WriteString(strings.TrimSpace(lines.Text()) + "\n")
			continue
		}
		step := b.parseEntry
		if len(steps) > 0 {
			step, steps = steps[0], steps[1:]
		}
		if err := step(words); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, n, err)
		}
		if last := len(b.entries) - 1; last >= 0 {
			b.entries[last].comment = comment.String()
		} else {
			top.WriteString(comment.String())
		}
		comment.Reset()
	}
	b.top, b.bottom = top.String(), comment.String()
	if len(steps) > 0 {
		return nil, fmt.Errorf("%s is empty or cut short: delete it, and make it again with -write-baseline", name)
	}
	return b, nil
}

func parseHeader(words []string) error {
	var v int
	if _, err := fmt.Sscanf(strings.Join(words, " ")+"\n", headerFormat+"\n", &v); err != nil || v < 1 {
		return errors.New("not a hotline baseline: make one with -write-baseline")
	}
	if v > version {
		return fmt.Errorf("the baseline is in format %d and this hotline reads up to %d: use a newer hotline", v, version)
	}
	return nil
}

func (b *Baseline) parseMachine(words []string) error {
	if _, err := fmt.Sscanf(strings.Join(words, " ")+"\n", machineFormat+"\n", &b.Cores, &b.LineSize); err != nil || b.Cores < 1 || b.LineSize < 1 {
		return errors.New(`want the modelled machine, such as "cores 64 line 64"`)
	}
	return nil
}

func (b *Baseline) parseEntry(words []string) error {
	if words[0] == "<<<<<<<" {
		return errors.New("an unfinished merge: keep the lines of both sides, and remove the markers")
	}
	if len(words) < 6 {
		return errors.New("want a package, a benchmark, a cause, two counts and a subject")
	}
	e := entry{run: run{words[0], words[1]}, cause: diagnose.Cause(words[2]), subject: strings.Join(words[5:], " ")}
	if e.benchmark == noBenchmark {
		e.benchmark = ""
	}
	if !slices.Contains([]diagnose.Cause{diagnose.FalseSharing, diagnose.TrueSharing, diagnose.Lock}, e.cause) {
		return fmt.Errorf("%q is not a cause: want false-sharing, true-sharing or lock", e.cause)
	}
	for i, count := range []*float64{&e.transfers, &e.waitTicks} {
		n, err := strconv.ParseFloat(words[3+i], 64)
		if err != nil || !(n >= 0) || math.IsInf(n, 0) {
			return fmt.Errorf("%q is not a count", words[3+i])
		}
		*count = n
	}
	b.entries = append(b.entries, e)
	return nil
}
