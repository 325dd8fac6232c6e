version: "2"

run:
  timeout: 15m

linters:
  default: standard
  exclusions:
    presets:
      - std-error-handling # an unchecked Close, Flush, Remove or print

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
