package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/vet"
)

// Exit statuses.
const (
	exitDone         = 0
	exitCheckFailed  = 1
	exitError        = 2
	exitInconclusive = 3
)

// An exitStatus is the error of a command that has already printed its message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// A command is one of hotline's verbs.
type command struct {
	name    string
	args    string // what follows the name in the usage line
	summary string // one line, for the list of commands
	help    string // for "hotline help NAME"; the flags are appended
	hidden  bool   // run by hotline itself, not by people

	// setup declares the command's flags and returns its body.
	setup func(fs *flag.FlagSet) runFunc

	// parse sets the flags and returns the operands. If nil, flags may come
	// before or after operands.
	parse func(fs *flag.FlagSet, args []string) ([]string, error)
}

// A runFunc is a command's body. Its context ends at SIGINT, SIGTERM or SIGHUP.
type runFunc func(ctx context.Context, std stdio, args []string) error

// stdio holds a command's standard streams.
type stdio struct {
	in       io.Reader
	out, err io.Writer
}

// OwnsChildren reports whether the processes that a command line starts are of
// no use without hotline. Those of run and numa run are the user's own work.
func OwnsChildren(args []string) bool {
	return len(args) > 0 && !vet.IsToolCall(args) &&
		(slices.Contains([]string{"compare", "demo", "fix", "scale", "test", "vet"}, args[0]) ||
			len(args) > 1 && args[0] == "numa" && args[1] == "compare")
}

// Main runs the command line args and returns the exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	std := stdio{stdin, stdout, stderr}
	if len(args) == 0 {
		printCommands(stderr)
		return exitError
	}
	if vet.IsToolCall(args) {
		return vet.ToolMain(args, stderr)
	}
	name, args := args[0], args[1:]
	switch name {
	case "help", "-h", "-help", "--help":
		if len(args) == 0 {
			printCommands(stdout)
			return exitDone
		}
		name, args = args[0], append(args[1:], "-h")
	case "-version", "--version":
		name = "version"
	}
	for _, c := range commands() {
		if c.name == name {
			return c.main(std, args)
		}
	}
	fmt.Fprintf(stderr, "hotline: unknown command %q\nRun 'hotline help' for the commands.\n", name)
	return exitError
}

func (c *command) main(std stdio, args []string) int {
	fs := flag.NewFlagSet(c.name, flag.ContinueOnError)
	fs.SetOutput(io.Discard)
	run := c.setup(fs)
	parse := c.parse
	if parse == nil {
		parse = parseAnywhere
	}
	operands, err := parse(fs, args)
	if errors.Is(err, flag.ErrHelp) {
		c.printHelp(std.out, fs)
		return exitDone
	}
	if err != nil {
		return c.fail(std, usageError{err})
	}

	if err := verifyOutputs(fs, args, std); err != nil {
		return c.fail(std, err)
	}

	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		ending = append(ending, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), ending...)
	defer stop()
	if err := run(ctx, std, operands); err != nil {
		return c.fail(std, err)
	}
	return exitDone
}

// fail reports err and returns the exit status for it.
func (c *command) fail(std stdio, err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintf(std.err, "hotline %s: %s\n", c.name, terminal.Printable(strings.ReplaceAll(err.Error(), "\r\n", "\n")))
	if errors.As(err, new(usageError)) {
		fmt.Fprintf(std.err, "Run 'hotline help %s' for usage.\n", c.name)
	}
	return exitError
}

func (c *command) printHelp(w io.Writer, fs *flag.FlagSet) {
	fmt.Fprintf(w, "usage: hotline %s %s\n\n%s\n", c.name, c.args, strings.TrimSpace(c.help))
	var flags strings.Builder
	fs.SetOutput(&flags)
	fs.PrintDefaults()
	if flags.Len() > 0 {
		fmt.Fprintf(w, "\nFlags:\n%s", flags.String())
	}
}

func printCommands(w io.Writer) {
	fmt.Fprint(w, "hotline finds out why a Go program stops scaling across cores.\n\n",
		"usage: hotline COMMAND [flags] [arguments]\n\n")
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range commands() {
		if !c.hidden {
			fmt.Fprintf(tw, "  %s\t%s\n", c.name, c.summary)
		}
	}
	tw.Flush()
	fmt.Fprint(w, "\nRun 'hotline help COMMAND' for a command's flags.\n")
}
