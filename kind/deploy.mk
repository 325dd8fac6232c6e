# The cluster's targets. Each can be run again. docs/cluster.md describes them.

CLUSTER ?= agentic-chain
# Folders of kustomize/overlays, or paths to kustomize components of your own.
OVERLAYS ?=
REGISTRY ?=
KIND_VERSION := v0.33.0
KUBECTL_VERSION := 1.34.3
KUSTOMIZE_VERSION := 5.8.1
ARCH = $(shell go env GOARCH)
DEPLOY := go run ./tools/deploy
KUBECTL := bin/kubectl --namespace agentic-chain

.PHONY: deploy tools setup-kind linux-programs docker-build load-kind push apply wait-ready smoke logs e2e clean-all check-host need-docker

# The cluster is made after the long build, so that it is still the current context when apply runs.
deploy: export VARIABLES = $(MAKEOVERRIDES)
deploy: ## Run it all on Knative, in a kind cluster
	@MAKE='$(MAKE)' kind/deploy.sh check-host tools docker-build setup-kind load-kind apply wait-ready smoke
	@kind/greet.sh

check-host: need-docker client
	@bin/sandchain doctor --cluster

tools: bin/kind bin/kubectl bin/kustomize bin/operator/kustomization.yaml ## Install pinned kind, kubectl, kustomize and kn in bin
	@kind/knative.sh kn

bin/kind: | need-go
	GOBIN="$(CURDIR)/bin" go install sigs.k8s.io/kind@$(KIND_VERSION)

conda-tool = micromamba create --yes --quiet --prefix "$(CURDIR)/bin/tools/$(@F)" --override-channels --channel conda-forge $(1) && ln -sf tools/$(@F)/bin/$(@F) $@

bin/kubectl:
	$(call conda-tool,kubernetes-client=$(KUBECTL_VERSION))

bin/kustomize:
	$(call conda-tool,kustomize=$(KUSTOMIZE_VERSION))

bin/operator/kustomization.yaml: kustomize/operator/go.mod
	@go -C kustomize/operator mod download sigs.k8s.io/agent-sandbox
	@rm -rf bin/operator && mkdir -p bin
	@cp -R "$$(go -C kustomize/operator list -m -f '{{.Dir}}' sigs.k8s.io/agent-sandbox)/k8s" bin/operator && chmod -R u+w bin/operator

ifeq ($(shell uname),Linux)
linux-programs: runtime runner
	@echo "Building the programs for the images and the node"
	@go build -ldflags "-s -X main.version=$(VERSION)" -o bin/linux/sandchain ./cmd/sandchain
	@go -C kustomize/operator build -buildvcs=false -ldflags -s -o "$(CURDIR)/bin/linux/" tool
	@GOTOOLCHAIN=go$$(sed -n 's/^go //p' runtime/gvisor/go.mod) go -C runtime/gvisor build -buildvcs=false -ldflags -s \
		-o "$(CURDIR)/bin/linux/containerd-shim-runsc-v1" gvisor.dev/gvisor/shim
	@cp -Ru bin/runtime/runsc bin/runtime/gvisor-bin bin/linux/

docker-build: linux-programs ## Build the images in bin/images, with no Docker daemon
	@$(DEPLOY) images $(ARCH)
else
# The sandbox's root is built by running its own Python, which takes Linux.
linux-programs: need-docker
	docker run --rm --user root --volume "$(CURDIR):/checkout" --volume sandchain-build:/build \
		mambaorg/micromamba:2 /checkout/kind/build-in-container.sh $(VERSION)

docker-build: linux-programs
endif

setup-kind: need-docker bin/kind bin/kubectl ## Make the kind cluster, with port 30080, or start it again
	@kind/node.sh start '$(CLUSTER)'

load-kind: need-docker bin/kind ## Load gVisor and the images into it
	@kind/node.sh load '$(CLUSTER)'

push: ## Send the images to REGISTRY, for a cluster that is not kind
	@$(DEPLOY) push '$(or $(REGISTRY),$(error Name your registry, as in make push REGISTRY=HOST/TEAM))'

apply: bin/kubectl bin/kustomize bin/operator/kustomization.yaml ## Install Knative if it is missing, and Sandchain, in the current context
	@kind/apply.sh $(OVERLAYS)

wait-ready: bin/kubectl ## Wait until the roles, the Triggers and the pool are ready
	@kind/wait.sh

smoke: bin/kubectl client ## Run Python in the deployment, through the gateway at SANDCHAIN_SERVER
	@kind/smoke.sh

logs: bin/kubectl ## Follow the logs of the roles that are up
	$(KUBECTL) logs --selector app.kubernetes.io/part-of=agentic-chain,app.kubernetes.io/component --all-containers --prefix --follow --max-log-requests 60

e2e: bin/kubectl bin/e2b/installed client ## Test the deployment in the cluster that KUBECONFIG names
	go test -tags nomsgpack,e2e -count 1 -timeout 60m -v ./test/e2e $(E2E_FLAGS)

clean-all: ## Delete the kind cluster, with all its data, and what was built
	@if [ -x bin/kind ]; then bin/kind delete cluster --name '$(CLUSTER)'; fi
	@$(MAKE) --no-print-directory clean

need-docker:
	@docker info >/dev/null || { echo "kind needs a Docker that answers this user. Install or start it, or join the docker group; or see docs/cluster.md for another cluster; or use make run" >&2; exit 1; }
