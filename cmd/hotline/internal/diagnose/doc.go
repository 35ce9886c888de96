// Package diagnose turns evidence into findings and a verdict. Its functions are
// pure: the same recording always gives the same report.
//
// Every judgement about a recording belongs in this area. It may import only the
// standard library, base and evidence, so it never touches a process.
package diagnose
