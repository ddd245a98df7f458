version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, funlen, gocognit, gocritic, gocyclo, lll, misspell, revive, unconvert, unparam]
  settings:
    errcheck:
      # A failed write to the terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    lll: {line-length: 140, tab-width: 4}
    gocyclo: {min-complexity: 20}
    gocognit: {min-complexity: 30}
    funlen: {lines: 80, statements: -1}
    # Imports point from the use cases towards the data. docs/architecture.md gives the reasons.
    depguard:
      rules:
        pure:
          files: ["**/internal/plan/*.go", "**/internal/guard/*.go", "**/internal/diff/*.go", "**/internal/values/*.go", "**/internal/report/*.go"]
          deny:
            - {pkg: github.com/keelson/keelson/pkg/internal/cluster, desc: this package makes no request}
            - {pkg: github.com/keelson/keelson/pkg/internal/charts, desc: this package makes no request}
            - {pkg: github.com/keelson/keelson/pkg/internal/helm, desc: this package makes no request}
            - {pkg: github.com/keelson/keelson/pkg/internal/gate, desc: this package makes no request}
            - {pkg: github.com/keelson/keelson/pkg/internal/branch, desc: this package makes no request}
            - {pkg: github.com/keelson/keelson/pkg/internal/doctor, desc: this package makes no request}
        planner:
          files: ["**/internal/planner/*.go"]
          deny:
            - {pkg: github.com/keelson/keelson/pkg/internal/gate, desc: the planner waits for nothing}
            - {pkg: github.com/keelson/keelson/pkg/internal/branch, desc: the planner knows nothing of branches}
            - {pkg: github.com/keelson/keelson/pkg/internal/rollout, desc: the planner writes nothing}
        state:
          files: ["**/internal/state/*.go"]
          deny:
            - {pkg: github.com/keelson/keelson/pkg/internal/helm$, desc: reading a state renders no chart}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
