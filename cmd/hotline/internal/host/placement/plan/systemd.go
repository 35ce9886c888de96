package plan

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/placement"
)

var systemdPolicies = map[placement.Policy]string{placement.Bind: "bind", placement.Prefer: "preferred", placement.Interleave: "interleave"}

// systemd writes a unit for each instance or, without a command, a drop-in for
// the unit that the user has.
func (p planner) systemd() ([]File, error) {
	var files []File
	for _, in := range p.instances {
		settings := fmt.Sprintf("# NUMAPolicy and NUMAMask need systemd 243.\nCPUAffinity=%v\nNUMAPolicy=%s\nNUMAMask=%v\nEnvironment=%s\n",
			in.CPUs, systemdPolicies[in.Policy], in.Memory, strings.Join(in.Env(), " "))
		unit := "/etc/systemd/system/" + p.name(in) + ".service"
		if len(p.Command) == 0 {
			files = append(files, File{Name: unit + ".d/numa.conf", Text: "[Service]\n" + settings})
			continue
		}
		start, err := execStart(in.Expand(p.Command))
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: unit, Text: fmt.Sprintf(
			"[Unit]\nDescription=%s\n\n[Service]\nExecStart=%s\nRestart=on-failure\n%s\n[Install]\nWantedBy=multi-user.target\n",
			p.name(in), start, settings)})
	}
	return files, nil
}

// systemdProgram matches what systemd will run: an absolute path, or a bare name
// that does not start with one of its prefixes, such as "+" for full privileges.
var systemdProgram = regexp.MustCompile(`^(/[^"'\\$*?\[[:cntrl:]]+|\w[\w.+-]*)$`)

func execStart(command []string) (string, error) {
	if !systemdProgram.MatchString(command[0]) {
		return "", fmt.Errorf("systemd cannot run %q; give an absolute path without quotes, '$' or wildcards, or choose another -format", command[0])
	}
	return quoteAll(command, func(word string) string {
		if terminal.QuotePOSIX(word) == word { // systemd gives no other character a meaning
			return word
		}
		return strconv.Quote(strings.ReplaceAll(doubleDollars(word), "%", "%%"))
	}, " "), nil
}
