package plan

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/placement"
	"github.com/hotline-go/hotline/internal/testutil/golden"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/topology"
)

var each = placement.Request{Each: true, Policy: placement.Bind}

func planFor(t *testing.T, r placement.Request, s Service, formats ...string) (*Plan, error) {
	// The quota is the asker's, and must not shrink the service.
	m, err := topology.Read(machinetest.Server(2, 4, 2, "proc/self/cgroup", "0::/", "proc/mounts", "none /cg cgroup2 rw 0 0", "cg/cpu.max", "100000 100000"))
	if err != nil {
		t.Fatal(err)
	}
	return New(m, r, s, formats)
}

func mustPlan(t *testing.T, r placement.Request, s Service, formats ...string) *Plan {
	p, err := planFor(t, r, s, formats...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestGolden(t *testing.T) {
	for name, p := range map[string]*Plan{
		"each.txt":       mustPlan(t, each, Service{"shop", "example/shop:1", []string{"/usr/bin/shop", "-listen", ":808{node}"}}, Formats...),
		"interleave.txt": mustPlan(t, placement.Request{Policy: placement.Interleave}, Service{Name: "shop", Image: "shop"}, Formats...),
	} {
		var b strings.Builder
		if err := p.WriteText(&b); err != nil {
			t.Fatal(err)
		}
		golden.Check(t, name, b.String())
	}
}

var awkward = Service{Name: "no", Image: "a: b #c $d", Command: []string{
	"/bin/true", "", "two words", `"'\`, "$HOME ${X} $(Y) `z`", "100%n", ";", "a\nb: c", "*", "{a}", "é\u2028\x7f", "null",
}}

func TestWordsStayTextInYAML(t *testing.T) {
	type container struct {
		Name, Image         string
		Entrypoint, Command []string
	}
	var doc struct {
		Services map[string]container
		Spec     struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	for _, f := range mustPlan(t, each, awkward, "compose", "kubernetes").Files {
		if err := yaml.Unmarshal([]byte(f.Text), &doc); err != nil {
			t.Fatalf("%v in:\n%s", err, f.Text)
		}
	}
	expand := func(words ...string) []string {
		for i, word := range words {
			words[i] = os.Expand(word, func(name string) string { return map[string]string{"$": "$"}[name] })
		}
		return words
	}
	service, pod := doc.Services["no-node1"], doc.Spec.Template.Spec.Containers[0]
	if !slices.Equal(expand(service.Entrypoint...), awkward.Command) || expand(service.Image)[0] != awkward.Image {
		t.Errorf("Compose reads %q", service)
	}
	if !slices.Equal(expand(pod.Command...), awkward.Command) || pod.Image != awkward.Image || pod.Name != "no" {
		t.Errorf("Kubernetes reads %q", pod)
	}
}

func TestWordsStayTextInTheShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	script := mustPlan(t, placement.Request{Nodes: topology.NewSet(1), Policy: placement.Bind}, awkward, "docker").Files[0].Text
	out, err := exec.Command("sh", "-c", "docker() { printf '%s|' \"$@\"; }\n"+script).Output()
	if want := "|--entrypoint=/bin/true|" + awkward.Image + "|" + strings.Join(awkward.Command[1:], "|") + "|"; err != nil || !strings.HasSuffix(string(out), want) {
		t.Errorf("the shell passes %q, %v; want it to end in %q", out, err, want)
	}
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	for _, policy := range []placement.Policy{placement.Bind, placement.Prefer, placement.Interleave} {
		f := mustPlan(t, placement.Request{Each: true, Policy: policy}, awkward, "systemd").Files[1]
		if want := `ExecStart=/bin/true "" "two words" "\"'\\" "$$HOME $${X} $$(Y) ` + "`z`" + `" "100%%n" ";" "a\nb: c" "*"`; !strings.Contains(f.Text, want) {
			t.Fatalf("want %s in:\n%s", want, f.Text)
		}
		if _, err := exec.LookPath("systemd-analyze"); err != nil {
			t.Skip(err)
		}
		unit := filepath.Join(t.TempDir(), path.Base(f.Name))
		if err := os.WriteFile(unit, []byte(f.Text), 0o644); err != nil {
			t.Fatal(err)
		}
		// It complains of other units too, and of the sandbox that it runs in.
		if out, _ := exec.Command("systemd-analyze", "verify", unit).CombinedOutput(); strings.Contains(string(out), path.Base(f.Name)) {
			t.Errorf("%s\n%s", out, f.Text)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, s := range map[string]Service{
		"cannot name a unit":       {Name: "a\nExecStart=x", Image: "x"},
		"cannot name a Kubernetes": {Name: "My_App", Image: "x"},
		"cannot name an image":     {Name: "a", Image: "--privileged"},
		"not UTF-8":                {Name: "a", Image: "\xff"},
		`systemd cannot run "+/x"`: {Name: "a", Image: "x", Command: []string{"+/x"}},
		`systemd cannot run "./x"`: {Name: "a", Image: "x", Command: []string{"./x"}},
	} {
		if _, err := planFor(t, each, s, Formats...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", s, err, want)
		}
	}
}
