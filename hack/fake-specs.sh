#!/usr/bin/env bash
# Runs controller-runtime's own specs for its fake client against crfake, from a scratch copy of the newest version.
# The arguments go to the test binary, as in -ginkgo.focus=TEXT. docs/testing.md lists the specs that must differ.
set -euo pipefail
cd "$(dirname "$0")/.."
module=sigs.k8s.io/controller-runtime
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cp hack/newest/go.mod hack/newest/go.sum "$scratch"
go mod download -modfile="$scratch/go.mod" $module
cp -R "$(go list -modfile="$scratch/go.mod" -m -f '{{.Dir}}' $module)" "$scratch/copy"
chmod -R u+w "$scratch/copy"
go mod edit -replace "$module=$scratch/copy" "$scratch/go.mod"

# The specs stay as they are. The builder's Build goes through crfake, which calls the original.
fake=$scratch/copy/pkg/client/fake
sed -i.orig 's/^func (f \*ClientBuilder) Build()/func (f *ClientBuilder) build()/' "$fake/client.go"
cat >"$fake/detour.go" <<'GO'
package fake

import "sigs.k8s.io/controller-runtime/pkg/client"

var Detour func(*ClientBuilder) client.WithWatch

func (f *ClientBuilder) Build() client.WithWatch {
	if detour := Detour; detour != nil {
		Detour = nil
		defer func() { Detour = detour }()
		return detour(f)
	}
	return f.build()
}
GO
cat >"$fake/detour_test.go" <<'GO'
package fake_test

import (
	"github.com/cascadegc/cascadegc/gctest/crfake"
	"github.com/onsi/ginkgo/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func init() {
	fake.Detour = func(builder *fake.ClientBuilder) client.WithWatch { return crfake.Build(ginkgo.GinkgoTB(), builder) }
}
GO
go test -modfile="$scratch/go.mod" -mod=mod -vet=off $module/pkg/client/fake -ginkgo.no-color "$@"
