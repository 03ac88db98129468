version: "2"
run:
  timeout: 30m
  build-tags: [slow, lab, kustomize_disable_go_plugin_support]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests misspell on purpose, to see the suggestion.
      - {path: _test\.go, linters: [misspell]}
formatters:
  enable: [gofmt]
