# A cluster for tests, with no Docker. docs/test-cluster.md describes it.

INSIDE := test/cluster/cluster.sh run
TEST_OVERLAYS := serving-alone test/cluster/overlay
# The commit that cluster-upgrade begins from: the last release.
FROM ?= 0cb9737

.PHONY: cluster-start cluster-up cluster-upgrade cluster-load cluster-e2e cluster-guest cluster-down

cluster-start: docker-build bin/kubectl postgres
	test/cluster/build.sh
	test/cluster/cluster.sh up
	$(INSIDE) test/cluster/knative.sh
	$(INSIDE) test/cluster/postgres.sh

cluster-up: cluster-start ## Start the test cluster, and deploy to it (as root)
	$(INSIDE) $(MAKE) apply wait-ready OVERLAYS='$(TEST_OVERLAYS)'

cluster-upgrade: cluster-down cluster-start bin/kustomize ## Start it afresh with the release FROM, and upgrade that under load
	test/cluster/release.sh $(FROM)
	$(INSIDE) $(MAKE) -C bin/releases/$(FROM) apply wait-ready OVERLAYS='$(TEST_OVERLAYS)'
	E2E_UPGRADE="make apply wait-ready OVERLAYS='production $(TEST_OVERLAYS)'" $(INSIDE) $(MAKE) e2e E2E_FLAGS='-run TestAnUpgrade'

cluster-load: ## Run make load in it, from zero through a burst and back
	$(INSIDE) $(MAKE) load LOAD_FLAGS='-cluster -rate 1 -duration 1m -wait 10m -after 2m $(LOAD_FLAGS)'

cluster-e2e: bin/e2b/installed ## Run make e2e in it, on its fast node
	$(INSIDE) $(MAKE) e2e

cluster-guest: ## Add a real kubelet to it, in QEMU, and test that
	test/cluster/guest/build.sh
	$(INSIDE) test/cluster/guest/start.sh
	$(INSIDE) $(MAKE) e2e E2E_FLAGS='-run TestAWorkspacesPod'

cluster-down: ## Stop it
	test/cluster/cluster.sh down
