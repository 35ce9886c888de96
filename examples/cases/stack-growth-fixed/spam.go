// Package spam applies a customer's rule to messages.
package spam

import "strings"

// A Rule is a phrase, or else the rule before it: "a OR b OR c" leans to the left.
type Rule struct {
	left   *Rule
	phrase string
}

// Or returns r with one more phrase. A nil Rule matches nothing.
func (r *Rule) Or(phrase string) *Rule { return &Rule{r, phrase} }

// Blocked reports whether a message matches. If cancel closes first, the message passes.
func (r *Rule) Blocked(cancel <-chan struct{}, subject, body string) bool {
	verdict := make(chan bool, 1)
	go func() { verdict <- r.matches(subject, body) }()
	select {
	case blocked := <-verdict:
		return blocked
	case <-cancel:
		return false
	}
}

func (r *Rule) matches(subject, body string) bool {
	for ; r != nil; r = r.left {
		if strings.Contains(subject, r.phrase) || strings.Contains(body, r.phrase) {
			return true
		}
	}
	return false
}
