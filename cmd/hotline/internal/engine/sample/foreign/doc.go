// Package foreign names the code in a Linux process that is not Go: C that was
// linked in, and shared libraries.
package foreign
