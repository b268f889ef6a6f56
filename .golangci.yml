version: "2"
run:
  tests: true
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, modernize, nilerr, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions: [(io.Closer).Close, fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [bobbin]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
