# `make help` lists the targets.

PACKAGES ?= ./...
TESTFLAGS ?=
LINTFLAGS ?=
CHURN ?= 10m
HISTORIES ?= 100000
ARGS ?=
BINDIR ?= $(or $(shell go env GOBIN),$(shell go env GOPATH)/bin)
# The oldest and the newest Kubernetes that conda-forge has, from 1.30 on.
VERSIONS ?= 1.30.3 1.34.3

# Builds with the newest versions of the libraries. go.mod has the oldest that work.
NEWEST = -modfile=hack/newest/go.mod

# Modules of their own, which ./... does not reach. They are left out when PACKAGES narrows a run.
TOOL_MODULES = $(if $(filter ./...,$(PACKAGES)),hack/apidiff hack/image)

# Begins a command that needs etcd and kube-apiserver.
WITH_PLANE = KUBEBUILDER_ASSETS="$$(hack/control-plane.sh)" && export KUBEBUILDER_ASSETS &&

.PHONY: install chart release-snapshot test-release
.PHONY: help build test test-versions newest lint sandbox soak churn bench bench-cluster image

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-17s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/gc
	go build -o bin/gc ./cmd/gc

install: ## Put gc, the kubectl plugin and its completion in BINDIR, by default where go install would
	go build -o "$(BINDIR)/gc" ./cmd/gc
	ln -sf gc "$(BINDIR)/kubectl-gc"
	cp hack/release/kubectl_complete-gc "$(BINDIR)"

# The end-to-end tests mostly wait, so more packages and tests run at once than there are cores.
test: ## Run every test under the race detector, e2e/ on a real API server
	$(WITH_PLANE) go test -race -p 4 -parallel 8 -timeout 15m $(TESTFLAGS) $(PACKAGES)
	for module in $(TOOL_MODULES); do go test -C $$module -race $(TESTFLAGS) ./... || exit; done

test-versions: ## Run the tests with the newest libraries, on each Kubernetes in VERSIONS
	@failed=; for version in $(VERSIONS); do \
		echo "== Kubernetes $$version"; \
		(export KUBERNETES_VERSION=$$version && $(WITH_PLANE) \
			go test $(NEWEST) -count 1 -parallel 8 -timeout 15m $(TESTFLAGS) $(PACKAGES)) || failed="$$failed $$version"; \
	done; \
	[ -z "$$failed" ] || { echo "failed on Kubernetes$$failed" >&2; exit 1; }

newest: ## Bring hack/newest/go.mod in step with the code; ARGS=--upgrade also raises its versions
	hack/newest/refresh.sh $(ARGS)

# -race lets the linter and the tests share what they compile.
lint: ## Run golangci-lint on all code, tests included
	export GOFLAGS="$$(go env GOFLAGS) -race"; for module in . $(TOOL_MODULES); do \
		(cd $$module && golangci-lint run $(LINTFLAGS) $(PACKAGES)) || exit; \
	done

sandbox: build ## Start a throwaway API server with the collector, to try with kubectl
	go build -o bin/sandbox ./hack/sandbox
	@$(WITH_PLANE) exec bin/sandbox

soak: ## Simulate HISTORIES random histories, other ones each time
	CASCADEGC_HISTORIES=$(HISTORIES) CASCADEGC_SEED=$${CASCADEGC_SEED:-$$(date +%s)000000} go test -timeout 0 ./internal/test/simulation

churn: ## Create and delete trees on a real API server for CHURN, and watch for leaks
	$(WITH_PLANE) go test -count 1 -timeout 0 -v -run '^TestChurn$$' ./e2e/operations -churn $(CHURN)

bench: ## Run the in-memory benchmarks
	go test -run '^$$' -bench . -benchmem ./bench

bench-cluster: build ## Measure bin/gc on a real API server
	$(WITH_PLANE) go run ./bench/cluster $(ARGS)

image: ## Build the container image, as bin/cascadegc.tar
	go run ./deploy/image $(ARGS)

chart: ## Bring deploy/chart in step with the kustomizations and the alerts
	go run ./hack/chart

release-snapshot: ## Build and test all that a release uploads, in dist/ and bin/release/; needs goreleaser, syft and helm
	goreleaser release --snapshot --clean --timeout 2h $(ARGS)
	$(MAKE) test-release

test-release: ## Test the files in dist/, and go install from a git URL
	$(WITH_PLANE) go test -count 1 -timeout 30m -run '^TestRelease' ./e2e/inspect -dist "$(CURDIR)/dist"
