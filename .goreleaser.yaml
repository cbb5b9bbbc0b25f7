# `make release-snapshot` runs this and uploads nothing. .github/workflows/release.yaml runs it on a tag.
version: 2
project_name: cascadegc

env:
  # Where the workflow pushes the image. The packaged chart has it as its default.
  - IMAGE_REPOSITORY={{ envOrDefault "IMAGE_REPOSITORY" "cascadegc" }}

# GoReleaser's own image builders need a Docker daemon or a base image, and it has none for charts.
# These hooks cannot write to dist/, which must still be empty after them.
before:
  hooks:
    - rm -rf bin/release
    - >-
      go run ./deploy/image -modfile hack/newest/go.mod -arch amd64,arm64
      -tag {{ .Env.IMAGE_REPOSITORY }}:v{{ .Version }} -o bin/release/cascadegc_{{ .Version }}_image.tar
    - hack/release/package-chart.sh {{ .Version }} {{ .Env.IMAGE_REPOSITORY }} bin/release

builds:
  - main: ./cmd/gc
    binary: kubectl-gc
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    # gc version reads what Go stamps from the tag and the commit.
    flags: [-modfile=hack/newest/go.mod, -trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - {src: LICENSE, dst: LICENSE}
      - {src: README.md, dst: README.md}
      - {src: hack/release/kubectl_complete-gc, dst: kubectl_complete-gc}

sboms:
  - artifacts: archive
    args: [$artifact, --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: bin/release/*

krews:
  - name: gc
    homepage: https://github.com/cascadegc/cascadegc
    url_template: https://github.com/cascadegc/cascadegc/releases/download/{{ .Tag }}/{{ .ArtifactName }}
    short_description: Preview, explain and undo cascading deletions
    description: |
      Shows what a deletion would take with it, explains why one is stuck, and
      brings back what was deleted minutes ago. It needs nothing in the cluster.
    caveats: |
      For shell completion, copy kubectl_complete-gc from this plugin's folder
      under ~/.krew/store/gc to a folder on your PATH.
    skip_upload: true # to an index: the manifest is one of the release's files

snapshot:
  version_template: "{{ incpatch .Version }}-snapshot.g{{ .ShortCommit }}"

release:
  github: {owner: cascadegc, name: cascadegc}
  draft: true # until the workflow has tested the files and pushed the image
  prerelease: auto
  header: See [CHANGELOG.md](https://github.com/cascadegc/cascadegc/blob/{{ .Tag }}/CHANGELOG.md) before you upgrade.
  extra_files:
    - glob: bin/release/*
    - glob: dist/krew/gc.yaml

changelog:
  disable: true
