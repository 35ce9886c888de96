// Package report writes a diagnosis for people and for programs: as text, Markdown
// and JSON here, and below it as HTML (web), a profile (pprof) and SARIF (sarif).
//
// This area chooses words and pictures, and makes no judgements of its own. It
// may import base, evidence and diagnose.
package report
