// Package diagnose turns evidence into a ledger, and the ledger into findings and
// a verdict. Its functions are pure: the same recording always gives the same
// report. It yields data and no prose; package report adds the words.
//
// The ledger first accounts for every CPU-second that the program could have
// used. Each step of the diagnosis books CPU time to a site, which is one place in
// the program within one account, and none changes what another has booked. A
// finding is then a large site of a large account. The numbers that decide what is
// large are in policy.go.
//
// Every judgement about a recording belongs in this area. It may import only the
// standard library, base and evidence, so it never touches a process.
package diagnose
