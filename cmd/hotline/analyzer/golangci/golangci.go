// Package golangci registers hotline's analyzer as a golangci-lint module plugin
// named "hotline". Name it in .custom-gcl.yml; it has no API.
package golangci

import (
	"fmt"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/hotline-go/hotline/cmd/hotline/analyzer"
)

func init() {
	register.Plugin(analyzer.Analyzer.Name, func(settings any) (register.LinterPlugin, error) {
		if _, err := register.DecodeSettings[struct{}](settings); err != nil {
			return nil, fmt.Errorf("the hotline linter has no settings: %w", err)
		}
		return plugin{}, nil
	})
}

type plugin struct{}

func (plugin) BuildAnalyzers() ([]*analysis.Analyzer, error) {
	return []*analysis.Analyzer{analyzer.Analyzer}, nil
}

func (plugin) GetLoadMode() string { return register.LoadModeTypesInfo }
