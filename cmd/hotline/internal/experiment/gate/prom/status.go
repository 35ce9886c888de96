package prom

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
)

// An outcome is how a request ended. Of two, the greater is the worse.
type outcome int

const (
	unlabelled outcome = iota
	success
	unclear  // a redirect, or a status that the gate does not know
	rejected // 4xx
	failed   // 5xx
)

var (
	statusLabel = regexp.MustCompile(`^(http|grpc|rpc|connectrpc|server|request|response|resp)*(code|status|statuscode|statusclass|result|resultcode|outcome|state|rc)$`)
	errorLabel  = regexp.MustCompile(`^(http|grpc|rpc|connectrpc|is|has)*(err|error|exception|failed|failure)(type|code|kind|reason)?$`)
	okLabel     = regexp.MustCompile(`^(is)?(ok|success|successful|succeeded)$`)

	httpStatus  = regexp.MustCompile(`(?i)^(?:http|status|code)?[ _-]?([1-5](?:\d\d|xx))(?:\D|$)`)
	failureWord = regexp.MustCompile(`error|fail|timeout|timedout|panic|exception`)

	// grpcCodes are in the order of their numbers.
	grpcCodes = strings.Fields(`ok canceled unknown invalidargument deadlineexceeded notfound alreadyexists permissiondenied
		resourceexhausted failedprecondition aborted outofrange unimplemented internal unavailable dataloss unauthenticated`)
	words = knownWords()
)

func knownWords() map[string]outcome {
	known := map[string]outcome{}
	for code := range 600 {
		if text := http.StatusText(code); text != "" {
			known[fold(text)] = ofHTTP(strconv.Itoa(code))
		}
	}
	for _, code := range grpcCodes {
		known[code] = rejected
	}
	for o, list := range map[outcome]string{
		success:  "ok success successful succeeded noerror hit miss",
		rejected: "cancelled clienterror",
		failed:   "err unknown deadlineexceeded unimplemented internal unavailable dataloss",
	} {
		for word := range strings.FieldsSeq(list) {
			known[word] = o
		}
	}
	return known
}

// fold makes NotFound, NOT_FOUND and "not found" the same.
func fold(text string) string { return separators.Replace(strings.ToLower(text)) }

var separators = strings.NewReplacer(" ", "", "_", "", "-", "", ".", "")

func ofHTTP(code string) outcome {
	switch {
	case code[0] == '5':
		return failed
	case code[0] == '4':
		return rejected
	case code[0] == '3' && code != "304": // perhaps to a login page or an error page
		return unclear
	}
	return success
}

// outcomeOf returns the worst that any of a series' labels says, and the status that says it.
func (q *Queries) outcomeOf(labels model.Metric) (worst outcome, status string) {
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		value := string(labels[label])
		o, text := labelOutcome(fold(string(label)), value)
		if o != unlabelled && slices.ContainsFunc(q.Successes, func(s string) bool { return strings.EqualFold(s, value) }) {
			o = success
		}
		if o > worst {
			worst, status = o, cmp.Or(text, string(label)+"="+value)
		}
	}
	return worst, fmt.Sprintf("%.60s", status)
}

// labelOutcome returns what one label says. The status is empty if the value
// would mean nothing without the label's name.
func labelOutcome(label, value string) (o outcome, status string) {
	isError, isOK := errorLabel.MatchString(label), okLabel.MatchString(label)
	if !isError && !isOK && !statusLabel.MatchString(label) {
		return unlabelled, ""
	}
	word := fold(value)
	if n, err := strconv.ParseUint(value, 10, 8); err == nil && int(n) < len(grpcCodes) && strings.Contains(label, "grpc") {
		return words[grpcCodes[n]], value
	}
	if yes, err := strconv.ParseBool(word); err == nil && (isError || isOK) {
		if yes == isOK {
			return success, ""
		}
		return failed, ""
	}
	switch code := httpStatus.FindStringSubmatch(value); {
	case isError && slices.Contains([]string{"", "none", "nil", "<nil>", "no"}, word):
		return success, ""
	case word == "":
		return unlabelled, ""
	case code != nil:
		return ofHTTP(code[1]), value
	case words[word] != unlabelled:
		return words[word], value
	case failureWord.MatchString(word):
		return failed, value
	}
	return unclear, value
}
