//go:build !other

package main

const step = 3
