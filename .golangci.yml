version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    depguard:
      # The direction of imports. Each area's doc.go gives its rule in words, and
      # .ci/imports checks that each rule can fail. Tests may import anything.
      rules:
        library:
          files: [$all, "!${config-path}/cmd/**", "!${config-path}/bench/**", "!${config-path}/examples/**", "!${config-path}/internal/testutil/**", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys, github.com/hotline-go/hotline]
          deny:
            - pkg: github.com/hotline-go/hotline/cmd
              desc: the library never imports the tool
        test-helpers:
          files: [$all, "!${config-path}/cmd/hotline/internal/dev/**", "!${config-path}/internal/testutil/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/hotline-go/hotline/cmd/hotline/internal/dev
              desc: it is for tests
            - pkg: github.com/hotline-go/hotline/internal/testutil
              desc: it is for tests
        base:
          files: ["${config-path}/cmd/hotline/internal/base/**", "!$test"]
          list-mode: lax
          deny: &areas
            - pkg: github.com/hotline-go/hotline/cmd/hotline/internal
              desc: the area's doc.go says what it may import
          allow:
            - github.com/hotline-go/hotline/cmd/hotline/internal/base
        evidence:
          files: ["${config-path}/cmd/hotline/internal/evidence/**", "!$test"]
          list-mode: lax
          deny: *areas
          allow:
            - github.com/hotline-go/hotline/cmd/hotline/internal/base
            - github.com/hotline-go/hotline/cmd/hotline/internal/evidence
        target:
          files: ["${config-path}/cmd/hotline/internal/target/**", "!$test"]
          list-mode: lax
          deny: *areas
          allow:
            - github.com/hotline-go/hotline/cmd/hotline/internal/base
            - github.com/hotline-go/hotline/cmd/hotline/internal/evidence
            - github.com/hotline-go/hotline/cmd/hotline/internal/target
        engine:
          files: ["${config-path}/cmd/hotline/internal/engine/**", "!$test"]
          list-mode: lax
          deny: *areas
          allow:
            - github.com/hotline-go/hotline/cmd/hotline/internal/base
            - github.com/hotline-go/hotline/cmd/hotline/internal/evidence
            - github.com/hotline-go/hotline/cmd/hotline/internal/target
            - github.com/hotline-go/hotline/cmd/hotline/internal/engine
            - github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing
        timing:
          files: ["${config-path}/cmd/hotline/internal/experiment/timing/**", "!$test"]
          list-mode: lax
          deny: *areas
          allow:
            - github.com/hotline-go/hotline/cmd/hotline/internal/base
            - github.com/hotline-go/hotline/cmd/hotline/internal/target
        diagnose:
          files: ["${config-path}/cmd/hotline/internal/diagnose/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/hotline-go/hotline/cmd/hotline/internal/base
            - github.com/hotline-go/hotline/cmd/hotline/internal/evidence
            - github.com/hotline-go/hotline/cmd/hotline/internal/diagnose
        report:
          files: ["${config-path}/cmd/hotline/internal/report/**", "!$test"]
          list-mode: lax
          deny: *areas
          allow:
            - github.com/hotline-go/hotline/cmd/hotline/internal/base
            - github.com/hotline-go/hotline/cmd/hotline/internal/evidence
            - github.com/hotline-go/hotline/cmd/hotline/internal/diagnose
            - github.com/hotline-go/hotline/cmd/hotline/internal/report
        experiment:
          files: ["${config-path}/cmd/hotline/internal/experiment/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/hotline-go/hotline/cmd/hotline/internal/repair
            - pkg: github.com/hotline-go/hotline/cmd/hotline/internal/host
            - pkg: github.com/hotline-go/hotline/cmd/hotline/internal/cli
        repair:
          files: ["${config-path}/cmd/hotline/internal/repair/**", "${config-path}/cmd/hotline/analyzer/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/hotline-go/hotline/cmd/hotline/internal/host
            - pkg: github.com/hotline-go/hotline/cmd/hotline/internal/cli
        host:
          files: ["${config-path}/cmd/hotline/internal/host/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/hotline-go/hotline/cmd/hotline/internal/repair
            - pkg: github.com/hotline-go/hotline/cmd/hotline/internal/cli
    errcheck:
      exclude-functions:
        # Diagnostics and buffered report text: the error surfaces at Flush, or has nowhere to go.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    misspell:
      ignore-rules:
        - rela # an ELF relocation
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Called through a generic interface, which the linter does not follow.
      - path: ^ring/
        linters: [unused]
        text: \.drained is unused
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
