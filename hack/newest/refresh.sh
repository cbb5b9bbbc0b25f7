#!/usr/bin/env bash
# Keeps the go.mod beside this script in step with the code. With --upgrade, it first takes the latest
# controller-runtime, the latest patch of the Kubernetes libraries that it asks for, and the latest of the rest.
set -euo pipefail
cd "$(dirname "$0")/../.."
modfile=-modfile=hack/newest/go.mod

case ${1-} in
"") ;;
--upgrade)
	direct=$(go list "$modfile" -m -f '{{if not (or .Main .Indirect)}}{{.Path}}{{end}}' all)
	grep -v '^k8s\.io/' <<<"$direct" | sed 's/$/@latest/' | xargs go get "$modfile"
	kubernetes=$(go list "$modfile" -m -f '{{.Version}}' k8s.io/client-go)
	go get "$modfile" k8s.io/{api,apiextensions-apiserver,apimachinery,cli-runtime,client-go}"@${kubernetes%.*}"
	;;
*)
	echo "usage: $0 [--upgrade]" >&2
	exit 2
	;;
esac
go mod tidy "$modfile"
