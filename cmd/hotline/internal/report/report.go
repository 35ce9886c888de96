package report

import (
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

// Of diagnoses a recording, and puts the diagnosis into words.
func Of(rec *evidence.Recording) *diagnose.Report {
	r := diagnose.Diagnose(rec)
	words.Add(r)
	return r
}
