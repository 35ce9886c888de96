// Package experiment holds whatever compares several runs: timing variants
// against each other (timing), a change against its base (compare), sweeps of a
// setting (scale), sweeps of HTTP load (load), and a canary against its baseline (gate).
//
// It may import every area but repair, host, cli and dev. The engines use
// package timing, so that one imports only base and target.
package experiment
