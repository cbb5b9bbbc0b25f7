#!/usr/bin/env bash
# Prints a directory that has etcd and kube-apiserver, and installs them under
# .cache/ first if it must. What it is doing goes to standard error.
# KUBERNETES_VERSION chooses another of conda-forge's versions.
set -euo pipefail

default_version=1.34.3
version=${KUBERNETES_VERSION:-$default_version}
conda_packages=("kubernetes-server=$version" "kubernetes-client=$version" kubernetes-helm=4.2.0 etcd=3.4.16)
setup_envtest=sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3
envtest_version=1.34.1

root=$(cd "$(dirname "$0")/.." && pwd)
cache=$root/.cache

say() { echo "control plane: $*" >&2; }

fail() {
	say "$@"
	exit 1
}

install_conda_packages() {
	local prefix=$1
	# Written last, so that a broken install or a change of versions starts over.
	[[ ! -f $prefix/pins || $(<"$prefix/pins") != "${conda_packages[*]}" ]] || return 0
	say "installing ${conda_packages[*]} from conda-forge into $prefix"
	rm -rf "$prefix"
	micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${conda_packages[@]}" >&2 ||
		fail "micromamba failed; set KUBEBUILDER_ASSETS to a directory that has etcd and kube-apiserver"
	echo "${conda_packages[*]}" >"$prefix/pins"
}

install_with_micromamba() {
	local prefix=$cache/plane program
	[[ $version == "$default_version" ]] || prefix=$cache/plane-$version
	install_conda_packages "$prefix"

	[[ -x $cache/etcd ]] || say "building etcd from hack/tools, which takes a few minutes the first time"
	go build -C "$root/hack/tools" -ldflags='-s -w' -o "$cache/etcd" ./etcd >&2 || fail "cannot build etcd"

	assets=$prefix/assets
	mkdir -p "$assets"
	ln -sf ../../etcd "$assets/etcd"
	ln -sf ../bin/etcd "$assets/etcd-3.4"
	for program in kube-apiserver kube-controller-manager kubectl helm; do
		ln -sf "../bin/$program" "$assets/$program"
	done
	say "using $assets"
}

install_with_setup_envtest() {
	say "micromamba is not on the PATH, so setup-envtest provides Kubernetes $envtest_version in $cache/envtest"
	assets=$(go run "$setup_envtest" use "$envtest_version" --bin-dir "$cache/envtest" --print path) ||
		fail "setup-envtest failed; install micromamba, or set KUBEBUILDER_ASSETS to a directory that has etcd and kube-apiserver"
}

if [[ -n ${KUBERNETES_VERSION:-} ]]; then
	[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] || fail "KUBERNETES_VERSION=$version is not a version such as $default_version"
	command -v micromamba >/dev/null || fail "KUBERNETES_VERSION needs micromamba on the PATH"
	install_with_micromamba
elif [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
	say "using KUBEBUILDER_ASSETS=$KUBEBUILDER_ASSETS"
	# Each package's tests run in its own directory, so the path must be absolute.
	assets=$(cd "$KUBEBUILDER_ASSETS" 2>/dev/null && pwd) || fail "$KUBEBUILDER_ASSETS is not a directory"
elif command -v micromamba >/dev/null; then
	install_with_micromamba
else
	install_with_setup_envtest
fi

for program in etcd kube-apiserver; do
	[[ -x $assets/$program ]] || fail "$assets has no $program"
done
for program in kubectl kube-controller-manager helm etcd-3.4; do
	if [[ ! -x $assets/$program ]] && ! command -v "$program" >/dev/null; then
		[[ ${CI:-} != true ]] || fail "there is no $program in $assets or on the PATH, and CI skips no test"
		say "there is no $program in $assets or on the PATH, so the tests that need it will be skipped"
	fi
done
echo "$assets"
