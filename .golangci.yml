version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, revive, unconvert, unparam]
  settings:
    errcheck:
      # A failed write to the terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
