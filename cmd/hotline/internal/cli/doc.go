// Package cli is hotline's command line. Each command has one file, which reads
// flags and calls the packages that do the work.
//
// It may import every area but dev. No other area imports it.
package cli
