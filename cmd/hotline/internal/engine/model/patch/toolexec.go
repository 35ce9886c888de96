package patch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// wrapperArg, as a program's first argument, makes it the -toolexec wrapper.
const wrapperArg = "hotline-model-toolexec"

// instrumentFlags are added to every compilation. Doing so here, and not by
// -gcflags, leaves that flag to the user.
var instrumentFlags = []string{"-race", "-d=checkptr=0"}

// Any program that links this package can serve as the wrapper, so tests of
// the packages above it need no hotline binary and no TestMain.
func init() {
	if len(os.Args) < 4 || os.Args[1] != wrapperArg {
		return
	}
	err := wrap(os.Args[2], os.Args[3], os.Args[4:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "hotline:", err)
		os.Exit(1)
	}
	syscall.Exit(0) // Under the race detector, os.Exit(0) lingers for a second.
}

// BuildFlag returns the go command's flag that builds with the files that
// [Write] put in dir.
func BuildFlag(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	words := []string{self, wrapperArg, dir}
	for i, word := range words {
		// The go command splits this flag at spaces, and knows quotes but no escapes.
		quote := "'"
		if strings.Contains(word, quote) {
			quote = `"`
		}
		if strings.Contains(word, quote) {
			return "", fmt.Errorf("the go command cannot run a tool through the path %s, which has both kinds of quote", word)
		}
		words[i] = quote + word + quote
	}
	return "-toolexec=" + strings.Join(words, " "), nil
}

// wrap runs one of the go command's tools.
func wrap(dir, tool string, args []string) error {
	name := strings.TrimSuffix(filepath.Base(tool), ".exe")
	if name == "compile" || name == "asm" {
		if slices.Equal(args, []string{"-V=full"}) {
			return printVersion(dir, tool)
		}
		var files responseFiles
		defer files.remove()
		all, err := files.expand(args)
		if err != nil {
			return err
		}
		if name == "compile" && !slices.Contains(all, "-p") {
			return errors.New("the go command did not tell the compiler which package it builds, so the model cannot instrument it: use a newer hotline, or -engine sample")
		}
		if args, err = files.pack(rewrite(dir, name == "compile", all)); err != nil {
			return err
		}
	}
	cmd := exec.Command(tool, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// printVersion gives the tool an identity that includes the patch. The build
// cache is keyed by it, so patched and plain objects never mix.
func printVersion(dir, tool string) error {
	out, err := exec.Command(tool, "-V=full").Output()
	if err != nil {
		return err
	}
	hash, err := os.ReadFile(filepath.Join(dir, hashFile))
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s hotline=%s\n", strings.TrimSpace(string(out)), hash)
	return err
}

// rewrite returns a compiler's or assembler's arguments with the patched files in them.
func rewrite(dir string, compile bool, args []string) []string {
	i := slices.Index(args, "-p")
	if i < 0 || i+1 == len(args) {
		return args
	}
	pkgDir := filepath.Join(dir, args[i+1])
	patched, _ := os.ReadDir(pkgDir) // Most packages have none.
	args = slices.Clone(args)
	for _, file := range patched {
		name := file.Name()
		if j := slices.IndexFunc(args, func(arg string) bool { return filepath.Base(arg) == name }); j >= 0 && !file.IsDir() {
			args[j] = filepath.Join(pkgDir, name)
		} else if compile && strings.HasPrefix(name, addedPrefix) {
			args = append(args, filepath.Join(pkgDir, name))
		}
	}
	if compile {
		args = slices.Insert(args, i, instrumentFlags...)
	}
	return args
}
