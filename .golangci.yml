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
    - forbidigo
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
    # Each rule lifts one of forbidigo's bans, which it finds by the message.
    rules:
      - linters: [forbidigo]
        path: (_test\.go|^services/internal/laketest/files\.go)$
      - linters: [forbidigo]
        text: only the purge
        path: ^services/(executor/internal/purge|internal/lake/(storage|intercept))/
      - linters: [forbidigo]
        text: only the purge
        path: ^services/internal/page/
        source: \.Copy\(.*[hH]eader # the page writer's, which copies a page
      - linters: [forbidigo]
        text: use of `\S+` forbidden because "only the purge
        source: \b([rR]ules|Switches|given|parsed|periods|p)\.Delete\b([^(]|$) # settings of that name, which are no methods
      - linters: [forbidigo]
        text: only the S3 backend
        path: ^services/internal/lake/storage/s3/delete\.go$
      - linters: [forbidigo]
        text: only the Azure backend
        path: ^services/internal/lake/storage/azure/azure\.go$
      - linters: [forbidigo]
        text: only the disk backend
        path: "^services/(\
          internal/lake/storage/local/(copy|delete|write)|\
          executor/executor|\
          executor/internal/deletes/spill|\
          internal/page/sorter/scratch_unix|\
          cli/internal/command/served|\
          cli/internal/doctor/doctor|\
          cli/internal/demo/lake\
          )\\.go$"
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        # Any receiver in the module that has such a method, so that a wrapper or an interface of one's own is no way round.
        - pattern: ^\w+\.\w+\.(Delete|Copy)$
          pkg: ^github\.com/serac-lakehouse/serac/services/
          msg: only the purge may delete or copy a table's files
        - pattern: ^s3\.Client\.DeleteObjects?$
          msg: only the S3 backend may delete objects
        - pattern: ^(blob|blockblob|container|azblob)\.Client\.Delete\w*$
          msg: only the Azure backend may delete blobs
        - pattern: \.(Remove|RemoveAll|Rename|RenameNoReplace|DeleteFiles)$
          pkg: ^github\.com/apache/iceberg-go/io
          msg: &no-iceberg-deletes iceberg-go deletes with none of our proofs; put the files on the ledger
        - pattern: \.(ExpireSnapshots|DeleteOrphanFiles|ExecuteOrphanCleanup|PurgeFiles|PurgeTable)$
          pkg: ^github\.com/apache/iceberg-go
          msg: *no-iceberg-deletes
        - pattern: ^(os(\.Root)?\.(Remove|RemoveAll|Rename)|(syscall|unix)\.(Unlink|Rmdir|Rename)\w*)$
          msg: only the disk backend and the files listed in .golangci.yml, for scratch and state, may remove a path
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
            - "!**/services/telemetry/internal/follow/**"
            - "!$test"
          deny:
            - pkg: github.com/serac-lakehouse/serac/services/internal/lake
              desc: &no-lake the scheduler and telemetry hold no lake credentials; ask the scanner or an executor
            - pkg: github.com/serac-lakehouse/serac/services/internal/page
              desc: *no-lake
            - pkg: github.com/serac-lakehouse/serac/services/internal/plan
              desc: *no-lake
            - pkg: github.com/serac-lakehouse/serac/services/internal/health
              desc: *no-lake
        logs-only:
          files:
            - "**/services/telemetry/internal/follow/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/serac-lakehouse/serac/services/internal/lake/storage # for query logs, with their own credentials
          deny:
            - pkg: github.com/serac-lakehouse/serac/services/internal/lake
              desc: *no-lake
            - pkg: github.com/serac-lakehouse/serac/services/internal/page
              desc: *no-lake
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
