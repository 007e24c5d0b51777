version: "2"

run:
  build-tags: [tools]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - godox
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      # A closed stdout must not stop a rollout, so printing is allowed to fail.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (*os.File).Close, (io.Closer).Close]
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way: cmd -> tui -> report -> executor -> precheck, gates, audit -> placement -> cluster.
    # Any of them may import plan, checks, and the small packages under internal/, which import at most cluster.
    depguard:
      rules:
        everything:
          deny:
            - {pkg: k8s.io/kubernetes, desc: it needs replace lines and so breaks go install}
            - {pkg: github.com/charmbracelet/bubbletea, desc: use charm.land/bubbletea/v2}
        product:
          files: ["!$test", "!**/test/kind/**", "!**/test/*/*.go"]
          deny:
            - {pkg: github.com/taintctl/taintctl/test, desc: the product does not use test code}
        outside-cmd:
          files: ["!**/cmd/taintctl/**"]
          deny:
            - {pkg: github.com/spf13/cobra, desc: only cmd/taintctl imports cobra}
        outside-tui:
          files: ["!**/tui/*.go"]
          deny:
            - {pkg: charm.land/bubbletea, desc: only tui imports Bubble Tea}
            - {pkg: charm.land/bubbles, desc: only tui imports Bubble Tea}
        clientless:
          files: ["**/plan/*.go", "**/tui/*.go"]
          deny:
            - {pkg: k8s.io/client-go, desc: plan and tui hold no client}
        below-tui:
          files: ["**/internal/*/*.go", "**/executor/*.go", "**/checks/*.go", "**/plan/*.go"]
          deny:
            - {pkg: github.com/taintctl/taintctl/tui, desc: imports run one way}
        below-report:
          files: ["**/internal/*/*.go", "**/executor/*.go", "**/checks/*.go", "**/plan/*.go", "!**/internal/report/*.go"]
          deny:
            - {pkg: github.com/taintctl/taintctl/internal/report, desc: imports run one way}
        below-executor:
          files: ["**/internal/*/*.go", "**/checks/*.go", "**/plan/*.go", "!**/internal/report/*.go"]
          deny:
            - {pkg: github.com/taintctl/taintctl/executor, desc: imports run one way}
        below-judges:
          files: ["**/internal/*/*.go", "**/checks/*.go", "**/plan/*.go", "!**/internal/report/*.go", "!**/checks/precheck/*.go", "!**/checks/gates/*.go", "!**/checks/audit/*.go"]
          deny:
            - {pkg: github.com/taintctl/taintctl/checks/precheck, desc: imports run one way}
            - {pkg: github.com/taintctl/taintctl/checks/gates, desc: imports run one way}
            - {pkg: github.com/taintctl/taintctl/checks/audit, desc: imports run one way}
        below-placement:
          files: ["**/internal/*/*.go", "**/checks/*.go", "**/plan/*.go", "!**/internal/report/*.go", "!**/checks/precheck/*.go", "!**/checks/gates/*.go", "!**/checks/audit/*.go", "!**/internal/placement/*.go"]
          deny:
            - {pkg: github.com/taintctl/taintctl/internal/placement, desc: imports run one way}
        below-cluster:
          files: ["**/internal/*/*.go", "**/checks/*.go", "**/plan/*.go", "!**/internal/report/*.go", "!**/checks/precheck/*.go", "!**/checks/gates/*.go", "!**/checks/audit/*.go", "!**/internal/placement/*.go", "!**/internal/cluster/*.go", "!**/internal/rbac/*.go", "!**/internal/toleration/*.go", "!**/internal/waiver/*.go"]
          deny:
            - {pkg: github.com/taintctl/taintctl/internal/cluster, desc: imports run one way}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/taintctl/taintctl]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
