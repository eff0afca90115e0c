version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
  exclusions:
    presets: [comments, std-error-handling]
  settings:
    depguard:
      rules:
        library:
          files: ["**/pool/*.go", "**/topology/**", "**/internal/sched/**", "!**/pool/conformance_test.go"]
          deny:
            - { pkg: charm.land, desc: the library imports no UI or CLI code }
            - { pkg: github.com/spf13, desc: the library imports no UI or CLI code }
            - { pkg: github.com/tpviz/tpviz/tui, desc: the library imports no UI or CLI code }
            - { pkg: github.com/tpviz/tpviz/internal/cli, desc: the library imports no UI or CLI code }
            - { pkg: github.com/tpviz/tpviz/internal/source, desc: sources build on the library }
            - { pkg: github.com/tpviz/tpviz/scenarios, desc: the library knows no scenarios }
        above-the-source:
          files:
            - "**/tui/**"
            - "**/scenarios/**"
            - "**/internal/sample/**"
            - "**/internal/analysis/metrics/**"
            - "**/internal/analysis/diagnose/**"
            - "**/internal/monitor/**"
            - "**/internal/recording/**"
            - "**/internal/analysis/report/**"
            - "**/internal/export/**"
            - "!$test"
          deny:
            - { pkg: github.com/tpviz/tpviz/pool, desc: only a source touches the pool }
            - { pkg: github.com/tpviz/tpviz/internal/source, desc: use the sample.Source interface }
            - { pkg: github.com/tpviz/tpviz/internal/cli, desc: nothing imports the command line }
        unstyled:
          files:
            - "**/scenarios/**"
            - "**/internal/sample/**"
            - "**/internal/source/**"
            - "**/internal/analysis/metrics/**"
            - "**/internal/analysis/diagnose/**"
            - "**/internal/monitor/**"
            - "**/internal/recording/**"
            - "**/internal/export/**"
          deny:
            - { pkg: charm.land, desc: data carries no styling }
            - { pkg: github.com/tpviz/tpviz/tui, desc: data never imports the screen }
        inspect:
          files: ["**/pool/inspect/**", "**/internal/source/poolsampler/**", "**/internal/source/command/**", "!$test"]
          deny:
            - { pkg: github.com/tpviz/tpviz/scenarios, desc: a user's service links no scenario parser }
            - { pkg: github.com/tpviz/tpviz/internal/workload, desc: a user's service links no go:linkname }
        simulator:
          files: ["**/internal/source/sim/**"]
          deny:
            - { pkg: github.com/tpviz/tpviz/pool, desc: the simulator shares internal/sched and nothing else }
        findings:
          files: ["**/internal/analysis/diagnose/**", "!$test"]
          deny:
            - { pkg: github.com/tpviz/tpviz/scenarios, desc: findings read samples only }
formatters:
  enable: [gofmt]
