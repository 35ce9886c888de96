package scale

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Figure finds the cost of a command's run, in seconds, in a line of its output.
type Figure func(line string) (cost float64, ok bool)

// RateFigure returns a Figure for a rate per second, such as "1,250" or "3.4k", in the first
// group of a regular expression.
func RateFigure(pattern string) (Figure, error) {
	return newFigure(pattern, func(text string) (float64, bool) {
		rate, ok := parseNumber(text)
		return 1 / rate, ok
	})
}

// TimeFigure returns a Figure for a duration, such as "350ms" or a number of
// seconds, in the first group of a regular expression.
func TimeFigure(pattern string) (Figure, error) {
	return newFigure(pattern, func(text string) (float64, bool) {
		if d, err := time.ParseDuration(strings.ReplaceAll(text, " ", "")); err == nil {
			return d.Seconds(), true
		}
		seconds, err := strconv.ParseFloat(text, 64)
		return seconds, err == nil
	})
}

func newFigure(pattern string, parse Figure) (Figure, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	if re.NumSubexp() == 0 {
		return nil, errors.New(`put the figure in parentheses, as in 'took (\S+)'`)
	}
	return func(line string) (float64, bool) {
		if m := re.FindStringSubmatch(line); m != nil {
			return parse(strings.TrimSpace(m[1]))
		}
		return 0, false
	}, nil
}

var (
	groupedDigits = regexp.MustCompile(`^[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?$`)
	multipliers   = map[string]float64{"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
)

func parseNumber(text string) (float64, bool) {
	scale := 1.0
	if m, ok := multipliers[text[max(0, len(text)-1):]]; ok {
		scale, text = m, strings.TrimSpace(text[:len(text)-1])
	}
	if groupedDigits.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	n, err := strconv.ParseFloat(text, 64)
	return n * scale, err == nil
}
