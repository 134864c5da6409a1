version: "2"

run:
  build-tags: [interop]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
  exclusions:
    presets:
      - comments # a name that explains itself needs no comment
      - std-error-handling
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        services-are-independent:
          files:
            - "**/services/scanner/**"
            - "**/services/scheduler/**"
            - "**/services/executor/**"
            - "**/services/telemetry/**"
            - "**/services/internal/**"
            - "!**/cmd/**"
            - "!$test"
          # Go already hides each service's internal/, so only the root packages need naming.
          deny:
            - pkg: github.com/serac-lakehouse/serac/services/scanner$
              desc: &only-hosts services talk over gRPC and NATS; only standalone, cli and e2e host them
            - pkg: github.com/serac-lakehouse/serac/services/scheduler$
              desc: *only-hosts
            - pkg: github.com/serac-lakehouse/serac/services/executor$
              desc: *only-hosts
            - pkg: github.com/serac-lakehouse/serac/services/telemetry$
              desc: *only-hosts
            - pkg: github.com/serac-lakehouse/serac/services/standalone
              desc: *only-hosts
            - pkg: github.com/serac-lakehouse/serac/services/cli
              desc: *only-hosts
        no-lake-access:
          files:
            - "**/services/scheduler/**"
            - "**/services/telemetry/**"
            - "!$test"
          deny:
            - pkg: github.com/serac-lakehouse/serac/services/internal/lake
              desc: &no-lake the scheduler and telemetry hold no lake credentials; ask the scanner or an executor
            - pkg: github.com/serac-lakehouse/serac/services/internal/plan
              desc: *no-lake
            - pkg: github.com/serac-lakehouse/serac/services/internal/health
              desc: *no-lake
        public-api:
          files:
            - "${config-path}/pkg/**"
          deny:
            - pkg: github.com/serac-lakehouse/serac/services
              desc: pkg is the public API and must not pull in a service

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
