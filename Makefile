VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
SEED ?= 1
IMAGE :=
PROVISION := go run ./tools/provision

# One set of flags for building, testing and linting, so that Go compiles each package once.
export CGO_ENABLED ?= 0
export GOFLAGS := $(shell go env GOFLAGS 2>/dev/null) -trimpath -tags=nomsgpack

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help run build client runtime runner test packages postgres lint lock clean need-go
.PHONY: install uninstall dist chaos overload

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: build ## Build what is missing, then serve on this machine
	@exec bin/sandchain serve --local-model --samples

build: runtime runner client ## Build bin/sandchain and all that it needs to serve

client: need-go ## Build bin/sandchain alone: enough to talk to a server, on macOS too
	@echo "Building bin/sandchain"
	@go build -ldflags "-X main.version=$(VERSION)" -o bin/sandchain ./cmd/sandchain

runtime: need-go ## Build gVisor and the standard image in bin/runtime; IMAGE=NAME adds runtime/images/NAME
	@$(PROVISION) build runtime bin/runtime $(IMAGE)

runner: need-go ## Build the supervisor that runs inside each sandbox
	@CGO_ENABLED=0 GOOS=linux go build -buildvcs=false -o bin/runtime/sandchain-runner ./internal/sandbox/guest/sandchain-runner

# The runtime is copied beside the old one and then swapped in, so that a failed copy spoils nothing.
install: LIB = $(DESTDIR)$(PREFIX)/lib/sandchain
install: build ## Install in PREFIX: ~/.local, or /usr/local for root
	rm -rf "$(LIB)/runtime.new"
	mkdir -p -m 755 "$(DESTDIR)$(PREFIX)/bin" "$(LIB)"
	cp -RH --preserve=mode,timestamps,links bin/runtime "$(LIB)/runtime.new"
	chmod -R a+rX "$(LIB)/runtime.new"
	rm -rf "$(LIB)/runtime"
	mv "$(LIB)/runtime.new" "$(LIB)/runtime"
	install -m 755 bin/sandchain "$(DESTDIR)$(PREFIX)/bin/sandchain"

uninstall: ## Remove what make install put in PREFIX; data stays
	rm -rf "$(DESTDIR)$(PREFIX)/bin/sandchain" "$(DESTDIR)$(PREFIX)/lib/sandchain"

dist: NAME = sandchain-$(subst /,-,$(VERSION))-linux-$(shell go env GOARCH)
dist: build ## Pack the server, its runtime and the manual in dist/, to run where it is unpacked
	mkdir -p dist
	tar --create --use-compress-program 'gzip --fast' --file dist/unfinished --owner 0 --group 0 --mode a+rX --transform 's,^,$(NAME)/,S' \
		bin/sandchain bin/runtime docs README.md LICENSE .env.example
	cd dist && mv unfinished "$(NAME).tar.gz" && sha256sum "$(NAME).tar.gz" > "$(NAME).tar.gz.sha256"

test: packages runtime runner postgres bin/clients/installed bin/e2b/installed bin/kustomize bin/operator/kustomization.yaml ## Run the tests, in real sandboxes
	go test -timeout 25m -vet off ./...

packages: ## Install the system packages that the tests need and this machine lacks
	@.ci/packages

chaos: runtime runner postgres ## Send 1,000 runs through crashes and a faulty broker; SEED chooses them
	go test ./test/chaos -count 1 -timeout 2h -v -parallel 1 -run TestChaos -runs 1000 -seed $(SEED)

overload: runtime runner ## Offer twice the capacity for ten minutes, and see that nothing grows
	go test ./test/chaos -count 1 -timeout 20m -v -run TestTwiceTheCapacity -overload 10m

postgres: bin/postgres/bin/postgres ## Install the PostgreSQL that the tests start, in bin/postgres

bin/postgres/bin/postgres:
	micromamba create --yes --quiet --prefix "$(CURDIR)/bin/postgres" --override-channels --channel conda-forge 'postgresql=18'

# The official Python clients, which test/clients runs against a server.
bin/clients/installed: test/clients/requirements.txt
	python3 -m venv --clear bin/clients
	bin/clients/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# E2B's SDKs, which test/e2b runs against a server. The one for JavaScript needs a newer Node than Debian has.
bin/e2b/installed: test/e2b/requirements.txt test/e2b/requirements-old.txt test/e2b/package-lock.json
	rm -rf bin/e2b
	python3 -m venv bin/e2b/new
	python3 -m venv bin/e2b/old
	bin/e2b/new/bin/pip install --quiet --disable-pip-version-check --requirement test/e2b/requirements.txt
	bin/e2b/old/bin/pip install --quiet --disable-pip-version-check --requirement test/e2b/requirements-old.txt
	micromamba create --yes --quiet --prefix "$(CURDIR)/bin/e2b/node" --override-channels --channel conda-forge 'nodejs=24'
	cp test/e2b/package.json test/e2b/package-lock.json bin/e2b
	PATH="$(CURDIR)/bin/e2b/node/bin:$$PATH" npm ci --silent --no-audit --no-fund --ignore-scripts --prefix bin/e2b
	touch $@

lint: ## Run the linters
	.ci/lint

lock: need-go ## Pin the packages in runtime/conda.in and runtime/python.in, or those of IMAGE=NAME
	@$(PROVISION) lock runtime bin/runtime $(IMAGE)

clean: ## Remove what was built; data/ stays
	rm -rf bin dist

include kind/deploy.mk test/cluster/cluster.mk test/bench/bench.mk

need-go:
	@command -v go >/dev/null || { echo "go is not on PATH. Install Go 1.26 or later from https://go.dev/dl" >&2; exit 1; }
