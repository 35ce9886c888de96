//go:build !linux

package sample

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func supported() error {
	return fmt.Errorf("sampling needs Linux, and this is %s; use -engine model: %w", runtime.GOOS, errors.ErrUnsupported)
}

// A Session cannot be had on this system.
type Session struct{}

// Launch needs Linux.
func (p *Program) Launch(*exec.Cmd, Options) (*Session, error) { return nil, supported() }

// Attach needs Linux.
func (p *Program) Attach(int, Options) (*Session, error) { return nil, supported() }

// Run does nothing.
func (*Session) Run(context.Context) (exited bool) { return true }

// Fill does nothing.
func (*Session) Fill(*evidence.Run, time.Duration) {}

// Profile returns an empty profile.
func (*Session) Profile(*evidence.Run, time.Duration) evidence.Profile { return evidence.Profile{} }

// Look does nothing.
func (*Session) Look() (exited bool) { return true }

// Lap does nothing.
func (*Session) Lap(*evidence.Run) {}

// Outdated reports false.
func (*Session) Outdated() bool { return false }

// Close does nothing.
func (*Session) Close() {}

// Check needs Linux.
func Check() error { return supported() }

// CheckAttach needs Linux.
func CheckAttach(int) error { return supported() }
