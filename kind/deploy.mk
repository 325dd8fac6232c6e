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

.PHONY: deploy tools setup-kind linux-programs docker-build load-kind push apply wait-ready logs e2e clean-all need-docker

deploy: need-docker tools setup-kind docker-build load-kind apply wait-ready client ## Run it all on Knative, in a kind cluster
	@kind/greet.sh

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

docker-build: linux-programs ## Build the images in bin/images, with no Docker daemon, and try them
	@$(DEPLOY) images $(ARCH)
	@kind/smoke.sh
else
# The sandbox's root is built by running its own Python, which takes Linux.
linux-programs: need-docker
	docker run --rm --privileged --user root --volume "$(CURDIR):/checkout" --volume sandchain-build:/build \
		mambaorg/micromamba:2 /checkout/kind/build-in-container.sh $(VERSION)

docker-build: linux-programs
endif

setup-kind: need-docker tools linux-programs ## Make the kind cluster, with gVisor and port 30080
	@sed 's|CHECKOUT|$(CURDIR)|' kind/cluster.yaml >bin/kind.yaml
	@bin/kind get clusters | grep -qx '$(CLUSTER)' || bin/kind create cluster --name '$(CLUSTER)' --config bin/kind.yaml --wait 5m
	@bin/kind export kubeconfig --name '$(CLUSTER)'

load-kind: tools ## Load the images into it
	@for image in bin/images/*.tar; do echo "Loading $$image"; bin/kind load image-archive --name '$(CLUSTER)' $$image || exit; done

push: ## Send the images to REGISTRY, for a cluster that is not kind
	@$(DEPLOY) push '$(or $(REGISTRY),$(error Name your registry, as in make push REGISTRY=HOST/TEAM))'

apply: bin/kubectl bin/kustomize bin/operator/kustomization.yaml ## Install Knative if it is missing, and Sandchain, in the current context
	@$(DEPLOY) overlay $(OVERLAYS)
	@kind/apply.sh

wait-ready: bin/kubectl ## Wait until the roles, the Triggers and the pool are ready
	@kind/wait.sh

logs: bin/kubectl ## Follow the logs of the roles that are up
	$(KUBECTL) logs --selector app.kubernetes.io/part-of=agentic-chain,app.kubernetes.io/component --all-containers --prefix --follow --max-log-requests 60

e2e: bin/kubectl client ## Test the deployment in the cluster that KUBECONFIG names
	go test -tags nomsgpack,e2e -count 1 -timeout 60m -v ./test/e2e $(E2E_FLAGS)

clean-all: ## Delete the kind cluster, with all its data, and what was built
	@if [ -x bin/kind ]; then bin/kind delete cluster --name '$(CLUSTER)'; fi
	@$(MAKE) --no-print-directory clean

need-docker:
	@docker info >/dev/null 2>&1 || { echo "kind needs a running Docker, and none answers. Start it; or see docs/cluster.md for another cluster; or use make run" >&2; exit 1; }
