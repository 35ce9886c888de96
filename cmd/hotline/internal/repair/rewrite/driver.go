package rewrite

import "golang.org/x/tools/go/analysis"

// WholeProgram is the key in [analysis.Pass.ResultOf] under which a driver can give
// hotline's analyzer a [*Code], so that its fixes are judged on more than one package.
var WholeProgram = new(analysis.Analyzer)

// NoFix begins the note in which the analyzer says why it suggests no fix.
const NoFix = "no fix is suggested: "
