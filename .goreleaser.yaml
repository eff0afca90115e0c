version: 2
project_name: tpviz

before:
  hooks:
    - scripts/shell-support

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/tpviz/tpviz/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*
      - { src: generated/completions/*, dst: completions }
      - { src: generated/tpviz.1.gz, dst: man, strip_parent: true }

nfpms:
  - formats: [deb]
    maintainer: The tpviz authors
    description: A terminal dashboard that shows why work is waiting in a thread pool.
    license: MIT
    section: devel
    contents:
      - { src: generated/completions/tpviz.bash, dst: /usr/share/bash-completion/completions/tpviz }
      - { src: generated/completions/tpviz.zsh, dst: /usr/share/zsh/vendor-completions/_tpviz }
      - { src: generated/completions/tpviz.fish, dst: /usr/share/fish/vendor_completions.d/tpviz.fish }
      - { src: generated/tpviz.1.gz, dst: /usr/share/man/man1/tpviz.1.gz }
      - { src: LICENSE, dst: /usr/share/doc/tpviz/copyright }
      - { src: docs/*.md, dst: /usr/share/doc/tpviz/ }

changelog:
  disable: true
release:
  disable: true
