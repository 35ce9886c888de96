package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/placement"
)

// yamlQuote always quotes, so that "no" and "0-3" stay strings. Every Go escape is valid in
// YAML too.
func yamlQuote(s string) string { return strconv.QuoteToASCII(s) }

// yamlLiteral is yamlQuote for fields in which the reader expands variables.
func yamlLiteral(s string) string { return yamlQuote(doubleDollars(s)) }

// policyNote says how to get a policy that a container's settings cannot express.
// A cpuset can only bind; without one, pages prefer the node that touches them.
func policyNote(in placement.Instance, indent string) string {
	if in.Policy == placement.Bind || in.Policy == placement.Prefer && in.Memory == in.Nodes {
		return ""
	}
	return fmt.Sprintf("%[1]s# No container setting gives this memory policy. Add the capability SYS_NICE, put hotline\n"+
		"%[1]s# in the image, and start the command with: hotline numa run -policy %s -mem %v\n", indent, in.Policy, in.Memory)
}

func (p planner) docker() ([]File, error) {
	var b strings.Builder
	for _, in := range p.instances {
		words := []string{"docker", "run", "--detach", "--name=" + p.name(in), "--cpuset-cpus=" + in.CPUs.String()}
		if in.Policy != placement.Prefer {
			words = append(words, "--cpuset-mems="+in.Memory.String())
		}
		for _, variable := range in.Env() {
			words = append(words, "--env="+variable)
		}
		command := in.Expand(p.Command)
		if len(command) > 0 {
			words, command = append(words, "--entrypoint="+command[0]), command[1:]
		}
		words = append(append(words, p.Image), command...)
		fmt.Fprintf(&b, "%s%s\n", policyNote(in, ""), quoteAll(words, terminal.QuotePOSIX, " "))
	}
	return []File{{Name: "run.sh", Text: b.String()}}, nil
}

func (p planner) compose() ([]File, error) {
	var b strings.Builder
	b.WriteString("services:\n")
	for _, in := range p.instances {
		name := p.name(in)
		fmt.Fprintf(&b, "  %s:\n    image: %s\n    container_name: %[1]s\n", yamlQuote(name), yamlLiteral(p.Image))
		if len(p.Command) > 0 {
			fmt.Fprintf(&b, "    entrypoint: [%s]\n", quoteAll(in.Expand(p.Command), yamlLiteral, ", "))
		}
		fmt.Fprintf(&b, "    environment: [%s]\n    cpuset: %s\n", quoteAll(in.Env(), yamlQuote, ", "), yamlQuote(in.CPUs.String()))
		if in.Policy == placement.Bind {
			fmt.Fprintf(&b, "    # Compose has no key for memory nodes; pages prefer the node that touches them.\n"+
				"    # To bind them: docker update --cpuset-mems=%v %s\n", in.Memory, name)
		}
		b.WriteString(policyNote(in, "    "))
	}
	return []File{{Name: "compose.yaml", Text: b.String()}}, nil
}
