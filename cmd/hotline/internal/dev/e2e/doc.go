// Package e2e holds the tests that use the hotline binary as a user would, on
// real processes.
//
// What a real measurement shows depends on the CPUs that it gets, so these tests
// try again when the machine was busy, and skip if it stays so. A wrong finding
// fails at once. Diagnosis itself is tested on recordings, in package diagnose.
package e2e
