package fix

import (
	"fmt"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/codebase"
)

// A candidate is a change that type-checks.
type candidate struct {
	tree          *codebase.Tree
	title, object string
	added         int64
	warnings      []string
	upstream      string // the module that it changes, if not the user's
	plan          plan
	pattern       string // the rewrite, if it is not padding
}

// candidates carries out a plan. Its error says why no change can be made.
func (p plan) candidates(t *codebase.Tree) ([]*candidate, error) {
	if p.err != nil {
		return nil, p.err
	}
	home := t.Find(p.home)
	if home == nil {
		return nil, fmt.Errorf("the source of %s was not found", p.home)
	}
	code := t.Code(p.home)
	changes, err := p.cure(code)
	var found []*candidate
	for _, ch := range changes {
		var contents map[string][]byte
		if contents, err = code.Apply(ch); err != nil {
			return nil, err
		}
		for name := range contents {
			if codebase.IsOwn(home) && !t.Writable(name) {
				return nil, fmt.Errorf("the change needs an edit to %s, which belongs to a dependency", name)
			}
		}
		c := &candidate{t.With(contents), ch.Title, ch.Object, ch.Added, ch.Warnings, codebase.Owner(home), p, ""}
		if err = t.StillCompiles(c.tree, p.home); err == nil {
			found = append(found, c)
		}
	}
	if found == nil {
		return nil, err
	}
	return found, nil
}
