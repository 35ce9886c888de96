//go:build !linux && !windows

package model

import "os"

// widen does nothing: only Linux lets a pipe be resized.
func widen(*os.File) {}
