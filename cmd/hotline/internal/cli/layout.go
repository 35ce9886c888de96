package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"go/build"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout/lookup"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

func layoutCommand() *command {
	return &command{
		name:    "layout",
		args:    "[flags] [BINARY] pkg.Type",
		summary: "draw a type's fields on cache lines",
		help: `
Layout shows a type's offsets, holes and cache lines, its size class, and how
many objects of the type share a line on the heap. It reads the type from
source, or from the DWARF of BINARY.

	hotline layout sync.RWMutex
	hotline layout -arch arm64 ./pricing.Exchange
	hotline layout 'atomic.Pointer[int]'
	hotline layout ./server net/http.Server`,
		setup: func(fs *flag.FlagSet) runFunc {
			arch := fs.String("arch", "", "lay the type out for this `GOARCH` (default: the go command's)")
			line := fs.Int64("line", 0, "cache line size in `bytes` (default: what Go assumes for the architecture)")
			tags := fs.String("tags", "", "comma-separated build `tags`")
			asJSON := fs.Bool("json", false, "print JSON")
			return func(ctx context.Context, std stdio, args []string) error {
				if *line != 0 && (*line < 16 || *line > 4096 || *line&(*line-1) != 0) {
					return usagef("-line must be a power of two from 16 to 4096, not %d", *line)
				}
				t, err := findLayout(ctx, args, *arch, *tags)
				if err != nil {
					return err
				}
				write := t.WriteText
				if *asJSON {
					write = t.WriteJSON
				}
				return write(std.out, cmp.Or(*line, layout.LineSize(t.Arch)))
			}
		},
	}
}

func findLayout(ctx context.Context, args []string, arch, tags string) (*layout.Type, error) {
	switch len(args) {
	case 1:
		var cfg source.Config
		if tags != "" {
			cfg.Flags = []string{"-tags=" + tags}
		}
		return lookup.InSource(ctx, cfg, cmp.Or(arch, build.Default.GOARCH), args[0])
	case 2:
		t, err := lookup.InBinary(args[0], args[1])
		if err == nil && arch != "" && arch != t.Arch {
			return nil, fmt.Errorf("%s is built for %s; for %s, read the type from source", args[0], t.Arch, arch)
		}
		return t, err
	}
	return nil, usagef("name one type, such as sync.Mutex or ./pricing.Exchange")
}
