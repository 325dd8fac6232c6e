# A cluster for tests, with no Docker. docs/test-cluster.md describes it.

INSIDE := test/cluster/cluster.sh run

.PHONY: cluster-up cluster-e2e cluster-guest cluster-down

cluster-up: docker-build bin/kubectl postgres ## Start the test cluster, and deploy to it (as root)
	test/cluster/build.sh
	test/cluster/cluster.sh up
	$(INSIDE) test/cluster/knative.sh
	$(INSIDE) test/cluster/postgres.sh
	$(INSIDE) $(MAKE) apply wait-ready OVERLAYS='serving-alone test/cluster/overlay'

cluster-e2e: ## Run make e2e in it, on its fast node
	$(INSIDE) $(MAKE) e2e

cluster-guest: ## Add a real kubelet to it, in QEMU, and test that
	test/cluster/guest/build.sh
	$(INSIDE) test/cluster/guest/start.sh
	$(INSIDE) $(MAKE) e2e E2E_FLAGS='-run TestAWorkspacesPod'

cluster-down: ## Stop it
	test/cluster/cluster.sh down
