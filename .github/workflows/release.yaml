# Needs the variable IMAGE_REPOSITORY, and the secrets REGISTRY_USERNAME and REGISTRY_PASSWORD for it.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
    defaults:
      run:
        shell: bash -leo pipefail {0} # a login shell has micromamba's environment
    env:
      IMAGE_REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
    steps:
      - name: Check the settings
        run: ': "${IMAGE_REPOSITORY:?set this variable in the settings of the repository}"'
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: release
          create-args: --override-channels --channel conda-forge goreleaser=2.11.2 syft=1.44.0 kubernetes-helm=4.2.0

      - name: Build, and upload to a draft
        run: goreleaser release --clean --timeout 60m
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - name: Test what was built
        run: make test-release
      - name: Push the image
        run: |
          skopeo login --username "$USERNAME" --password-stdin "${IMAGE_REPOSITORY%%/*}" <<<"$PASSWORD"
          skopeo copy --all "oci-archive:bin/release/cascadegc_${GITHUB_REF_NAME#v}_image.tar" \
            "docker://$IMAGE_REPOSITORY:$GITHUB_REF_NAME"
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      - name: Publish the draft
        run: gh release edit "$GITHUB_REF_NAME" --draft=false --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
