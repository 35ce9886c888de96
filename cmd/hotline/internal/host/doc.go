// Package host holds the commands that are about the machine: doctor, topology
// (machine), numa (placement), probe and tune (daemon). They change no system
// setting, and print the command instead.
//
// It may import every area but repair, cli and dev. Only cli imports it.
package host
