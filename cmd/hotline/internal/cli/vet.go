package cli

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/vet"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

func vetCommand() *command {
	return &command{
		name:    "vet",
		args:    "[flags] [packages]",
		summary: "check padding and isolation without running anything",
		help: `
Vet reports cache-line padding that does not work, padded elements that a malloc
header shifts, //go:align, per-worker elements that share lines, and broken
//hotline:isolate directives. It exits with status 1 if it reports anything.

With -fix it makes each fix that the program cannot notice, and says why it left
the others. It runs the tests of every package that depends on a changed one,
and undoes the changes if any fail. It never edits a dependency.

The same checks run under "go vet -vettool=$(which hotline)".`,
		setup: func(fs *flag.FlagSet) runFunc {
			var o vetOptions
			fs.BoolVar(&o.json, "json", false, "print JSON")
			fs.BoolVar(&o.fix, "fix", false, "make the safe fixes, run the tests, and report what is left")
			fs.StringVar(&o.skip, "skip", "", "with -fix, do not run the tests that match `regexp`")
			fs.StringVar(&o.sarif, "sarif", "", "also write SARIF to `file`")
			fs.StringVar(&o.tags, "tags", "", "comma-separated build `tags`")
			fs.StringVar(&o.dir, "C", "", "run in `dir`")
			return o.run
		},
	}
}

type vetOptions struct {
	json, fix              bool
	sarif, tags, dir, skip string
}

func (o *vetOptions) run(ctx context.Context, std stdio, patterns []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(o.dir)
	if err != nil {
		return err
	}
	b := target.Builder{Dir: o.dir}
	if o.tags != "" {
		b.Flags = []string{"-tags=" + o.tags}
	}
	var found []vet.Diagnostic
	if o.fix {
		found, err = o.repair(ctx, std, self, b, patterns)
	} else {
		found, err = vet.Run(ctx, self, b, patterns)
	}
	if err != nil {
		return err
	}
	if o.json {
		err = vet.WriteJSON(std.out, found)
	} else {
		err = vet.WriteText(std.out, dir, found, o.fix)
	}
	if err == nil && o.sarif != "" {
		err = atomicfile.Write(o.sarif, func(w io.Writer) error { return vet.WriteSARIF(w, dir, found) })
	}
	if err == nil && len(found) > 0 {
		return exitStatus(exitCheckFailed)
	}
	return err
}

// repair makes the fixes, and returns what is still reported.
func (o *vetOptions) repair(ctx context.Context, std stdio, self string, b target.Builder, patterns []string) ([]vet.Diagnostic, error) {
	r, err := vet.Repair(ctx, self, b, patterns, o.skip)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(std.err, "Fixed %d of %d.\n", r.Made, r.Made+len(r.Left))
	if len(r.Tested) > 0 {
		fmt.Fprintf(std.err, "No test fails in %s.\n", strings.Join(r.Tested, ", "))
	}
	return r.Left, nil
}
