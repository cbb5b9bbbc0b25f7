version: "2"
run:
  timeout: 10m
linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - lll
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [staticcheck], text: "OrphanDependents is deprecated"} # the server still honours it
      - {linters: [lll], path: _test\.go}
  settings:
    exhaustive:
      default-signifies-exhaustive: true
      ignore-enum-types: protowire\.Number$ # its constants are bounds, and not fields
    lll:
      line-length: 130
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        graph:
          files: ["**/graph/*.go", "!$test"]
          deny:
            - {pkg: github.com/cascadegc/cascadegc, desc: the graph depends on no other part}
            - {pkg: k8s.io/client-go, desc: the graph does no I/O}
            - {pkg: net, desc: the graph does no I/O}
            - {pkg: os, desc: the graph does no I/O}
        rules:
          files: ["**/propagation/*.go", "**/internal/model/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io/api/
            - k8s.io/apimachinery
            - k8s.io/utils/ptr
            - github.com/dominikbraun/graph
            - github.com/cascadegc/cascadegc/graph
            - github.com/cascadegc/cascadegc/propagation
            - github.com/cascadegc/cascadegc/internal/model
          deny:
            - {pkg: net, desc: the rules do no I/O}
            - {pkg: os, desc: the rules do no I/O}
        workqueue:
          files: ["**/workqueue/*.go", "!$test"]
          deny:
            - {pkg: github.com/cascadegc/cascadegc, desc: the queue knows nothing of owners}
        in-cluster:
          files:
            - "**/collector/*.go"
            - "**/informers/*.go"
            - "**/internal/annotations/**"
            - "**/internal/daemon/**"
            - "**/internal/gate/**"
            - "**/internal/kube/**"
            - "**/internal/record/**"
            - "!$test"
          deny:
            - {pkg: github.com/cascadegc/cascadegc/internal/inspect, desc: what runs in a cluster stays small}
            - {pkg: github.com/cascadegc/cascadegc/internal/operate, desc: what runs in a cluster stays small}
            - {pkg: github.com/cascadegc/cascadegc/internal/render, desc: what runs in a cluster stays small}
        inspect:
          files: ["**/internal/inspect/**", "!$test"]
          deny:
            - {pkg: github.com/cascadegc/cascadegc/internal/operate, desc: inspect changes nothing}
            - {pkg: github.com/cascadegc/cascadegc/internal/render, desc: render writes what inspect finds}
        operate:
          files: ["**/internal/operate/**", "!$test"]
          deny:
            - {pkg: github.com/cascadegc/cascadegc/internal/render, desc: operate reports through its Session}
        terminal:
          files: ["!**/internal/cli/**", "!**/cmd/gc/*.go", "!**/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/cascadegc/cascadegc/internal/cli, desc: nothing is above the commands}
            - {pkg: github.com/spf13, desc: only cli knows commands and flags}
            - {pkg: golang.org/x/term, desc: only cli knows the terminal}
            - {pkg: k8s.io/cli-runtime, desc: only cli knows the terminal}
        program:
          files: ["!$test"]
          deny:
            - {pkg: k8s.io/cli-runtime/pkg/genericclioptions, desc: it links in Go's plugin package and so all unused code}
            - {pkg: k8s.io/cli-runtime/pkg/resource, desc: it links in Go's plugin package and so all unused code}
        library:
          files: ["**/collector/*.go", "**/informers/*.go", "**/gctest/*.go", "**/internal/kube/*.go", "!$test"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: only a subpackage of gctest may need it}
            - {pkg: github.com/prometheus, desc: metrics belong to the command}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/cascadegc/cascadegc]
