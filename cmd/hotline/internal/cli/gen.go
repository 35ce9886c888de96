package cli

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/sbmpgen"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/source"
)

func genCommand() *command {
	return &command{
		name:    "gen",
		args:    "[flags] [package]",
		summary: "generate SBMP codecs for structs",
		help: `
Gen gives a struct the methods AppendBinary, MarshalBinary, UnmarshalBinary and
BinarySize, in the Simple Binary Message Protocol. Run it through go generate:

	//go:generate hotline gen -type Order -version 1

It writes order_sbmp.go, the code, and order_sbmp.json, the layout of every
version so far. Commit both. When the struct changes, raise -version: gen refuses
to change a recorded version, and keeps the older ones decodable. Until gen has
run again, a changed struct does not compile.

Fields may be numbers, bools, strings, arrays, slices and structs. The tag
sbmp:"-" skips a field, and sbmp:"Old" marks a field that was renamed from Old.`,
		setup: func(fs *flag.FlagSet) runFunc {
			var g genFlags
			fs.StringVar(&g.types, "type", "", "comma-separated struct `names` (default: the type after the go:generate line)")
			fs.IntVar(&g.version, "version", 1, "the `number` of the structs' current layout, from 1 to 65535")
			fs.StringVar(&g.tags, "tags", "", "comma-separated build `tags`")
			fs.BoolVar(&g.check, "check", false, "write nothing, and exit with status 1 if a file is out of date")
			return g.run
		},
	}
}

type genFlags struct {
	types, tags string
	version     int
	check       bool
}

func (g *genFlags) run(ctx context.Context, std stdio, args []string) error {
	if len(args) > 1 {
		return usagef("name one package at most")
	}
	if g.version < 1 || g.version > math.MaxUint16 {
		return usagef("-version is %d; it must be from 1 to %d", g.version, math.MaxUint16)
	}
	var cfg source.Config
	if g.tags != "" {
		cfg.Flags = []string{"-tags=" + g.tags}
	}
	pkg, err := sbmpgen.Load(ctx, cfg, append(args, ".")[0])
	if err != nil {
		return err
	}
	names := strings.FieldsFunc(g.types, func(r rune) bool { return r == ',' || r == ' ' })
	if len(names) == 0 {
		line, _ := strconv.Atoi(os.Getenv("GOLINE")) // unset outside go generate, as is GOFILE
		if names = strings.Fields(pkg.TypeAfter(os.Getenv("GOFILE"), line)); len(names) == 0 {
			return usagef("name the struct with -type")
		}
	}
	result, err := pkg.Generate(names, uint16(g.version))
	if err != nil {
		return err
	}
	return g.apply(std, result)
}

func (g *genFlags) apply(std stdio, result *sbmpgen.Result) error {
	for _, f := range result.Files {
		if g.check {
			fmt.Fprintf(std.out, "%s is out of date; run go generate\n", f.Name)
		} else if err := f.Write(); err != nil {
			return err
		}
	}
	if g.check && len(result.Files) > 0 {
		return exitStatus(exitCheckFailed)
	}
	for _, note := range result.Notes {
		fmt.Fprintf(std.err, "hotline gen: %s\n", note)
	}
	return nil
}
