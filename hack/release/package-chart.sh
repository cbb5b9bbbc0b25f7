#!/usr/bin/env bash
# Packages deploy/chart for a release, with the release's image as its default.
set -euo pipefail
if (($# != 3)); then
	echo "usage: $0 VERSION IMAGE_REPOSITORY FOLDER" >&2
	exit 2
fi
version=$1 repository=$2 folder=$3
source=$(dirname "$0")/../../deploy/chart

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$source" "$work/chart"
sed "s|^  repository: cascadegc\$|  repository: $repository|" "$source/values.yaml" >"$work/chart/values.yaml"
helm package "$work/chart" --version "$version" --app-version "v$version" --destination "$folder"
