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
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [staticcheck], text: "OrphanDependents is deprecated"} # the server still honours it
  settings:
    exhaustive:
      default-signifies-exhaustive: true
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
        rules:
          files: ["**/propagation/*.go", "**/internal/model/apiserver/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/apimachinery, github.com/cascadegc/cascadegc/graph]
          deny:
            - {pkg: net, desc: the rules do no I/O}
            - {pkg: os, desc: the rules do no I/O}
        workqueue:
          files: ["**/workqueue/*.go", "!$test"]
          deny:
            - {pkg: github.com/cascadegc/cascadegc, desc: the queue knows nothing of owners}
        program:
          files: ["!$test"]
          deny:
            - {pkg: k8s.io/cli-runtime/pkg/genericclioptions, desc: it links in Go's plugin package and so all unused code}
            - {pkg: k8s.io/cli-runtime/pkg/resource, desc: it links in Go's plugin package and so all unused code}
        library:
          files: ["**/collector/*.go", "**/informers/*.go", "**/gctest/*.go", "**/internal/kube/*.go", "!$test"]
          deny:
            - {pkg: k8s.io/cli-runtime, desc: users of the library should not compile a command line}
            - {pkg: sigs.k8s.io/controller-runtime, desc: only a subpackage of gctest may need it}
            - {pkg: github.com/prometheus, desc: metrics belong to the command}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/cascadegc/cascadegc]
