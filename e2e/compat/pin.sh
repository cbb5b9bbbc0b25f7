#!/usr/bin/env bash
# Records a release in testdata/, from its own source and program. Earlier releases stay pinned.
# A second argument names the released program, which is otherwise built from that source.
set -euo pipefail
if (($# < 1 || $# > 2)); then
	echo "usage: $0 TAG|COMMIT [PROGRAM]" >&2
	exit 2
fi
release=$1 program=${2:+$(realpath "$2")}
cd "$(dirname "$0")/../.."
pins=e2e/compat/testdata/$release
if [[ -e $pins ]]; then
	echo "$pins exists: remove it to record that release again" >&2
	exit 2
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git archive --prefix=source/ --output="$work/source.tar" "$release"
tar -xf "$work/source.tar" -C "$work"
mkdir "$work/source/bin" "$work/pins"
if [[ $program ]]; then
	cp "$program" "$work/source/bin/gc"
else
	go -C "$work/source" build -o bin/gc ./cmd/gc
fi

KUBEBUILDER_ASSETS=$(hack/control-plane.sh)
export KUBEBUILDER_ASSETS
go test -count=1 -vet=off ./e2e/compat -run '^TestPin$' -pin-source="$work/source" -pin-folder="$work/pins"
PATH=$KUBEBUILDER_ASSETS:$PATH kubectl kustomize "$work/source/deploy" >"$work/pins/deploy.yaml"
mkdir -p "$(dirname "$pins")"
mv "$work/pins" "$pins"
echo "Recorded $pins. Read it before you commit it."
