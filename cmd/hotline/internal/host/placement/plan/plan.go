// Package plan writes the settings with which systemd, Docker, Compose and
// Kubernetes give a service a placement.
package plan

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/machine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/placement"
	"github.com/hotline-go/hotline/topology"
)

// Formats lists the formats, in the order in which they are written.
var Formats = []string{"systemd", "docker", "compose", "kubernetes"}

// A Service is what is to be placed.
type Service struct {
	Name    string
	Image   string
	Command []string // if empty, the unit's or the image's own
}

// A Plan is a service's instances, and the files that configure them.
type Plan struct {
	Schema    int                  `json:"schema"`
	Instances []placement.Instance `json:"instances"`
	Files     []File               `json:"files"`
}

// A File is one file of settings. In every format, "#" starts a comment.
type File struct {
	Format string `json:"format"`
	Name   string `json:"name"`
	Text   string `json:"text"`
}

// A planner holds what every format needs.
type planner struct {
	Service
	machine   *topology.Topology
	instances []placement.Instance
}

// New plans the service s on the machine t, in the given formats.
func New(t *topology.Topology, r placement.Request, s Service, formats []string) (*Plan, error) {
	if err := s.check(formats); err != nil {
		return nil, err
	}
	unlimited := *t
	unlimited.Limits.Quota = 0 // the quota of whoever asks is not the service's
	instances, err := placement.Resolve(&unlimited, r)
	if err != nil {
		return nil, err
	}
	p := planner{s, t, instances}
	writers := map[string]func() ([]File, error){"systemd": p.systemd, "docker": p.docker, "compose": p.compose, "kubernetes": p.kubernetes}
	plan := &Plan{Schema: 1, Instances: instances}
	for _, format := range formats {
		if writers[format] == nil {
			return nil, fmt.Errorf("unknown format %q; choose from %s", format, strings.Join(Formats, ", "))
		}
		files, err := writers[format]()
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			f.Format = format
			plan.Files = append(plan.Files, f)
		}
	}
	return plan, nil
}

// These names need no quoting in a file's name or a comment.
var (
	unitOrContainerName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`)
	kubernetesName      = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
)

// maxName leaves room for "-node1023" within a DNS label.
const maxName = 54

func (s Service) check(formats []string) error {
	if len(s.Name) > maxName || !unitOrContainerName.MatchString(s.Name) {
		return fmt.Errorf("%q cannot name a unit or container; use up to %d letters, digits, '_', '.' and '-'", s.Name, maxName)
	}
	if slices.Contains(formats, "kubernetes") && !kubernetesName.MatchString(s.Name) {
		return fmt.Errorf("%q cannot name a Kubernetes container; use lower-case letters, digits and '-', or choose another -format", s.Name)
	}
	if s.Image == "" || s.Image[0] == '-' {
		return fmt.Errorf("%q cannot name an image", s.Image)
	}
	if len(s.Command) > 0 && s.Command[0] == "" {
		return errors.New("the command's name is empty")
	}
	for _, word := range append([]string{s.Image}, s.Command...) {
		if !utf8.ValidString(word) {
			return fmt.Errorf("%q is not UTF-8, which YAML and systemd need", word)
		}
	}
	return nil
}

// name returns the name of an instance's unit or container.
func (p planner) name(in placement.Instance) string {
	if len(p.instances) == 1 {
		return p.Name
	}
	return fmt.Sprint(p.Name, "-node", in.Nodes)
}

// WriteText writes the files one after another, each under a comment with its
// name. With one format other than systemd, the whole is valid in that format.
func (p *Plan) WriteText(w io.Writer) error {
	var b strings.Builder
	for _, in := range p.Instances {
		fmt.Fprintf(&b, "# On %s: %v\n", machine.List("node", in.Nodes), in)
	}
	for _, f := range p.Files {
		fmt.Fprintf(&b, "\n# ---- %s: %s\n%s", f.Format, f.Name, f.Text)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// quoteAll quotes each word and joins them.
func quoteAll(words []string, quote func(string) string, separator string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, separator)
}

// doubleDollars stops systemd, Compose and Kubernetes from expanding variables.
func doubleDollars(s string) string { return strings.ReplaceAll(s, "$", "$$") }
