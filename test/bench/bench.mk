# docs/performance.md describes both.

BENCH ?= .

.PHONY: bench load

bench: runtime runner bin/jupyter bin/e2b/installed ## Measure against the baselines (about 25 minutes, on a quiet machine)
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 60m ./test/bench
	go test -run '^$$' -bench '$(BENCH)' -benchtime 100x -timeout 30m ./internal/knowledge/...

bin/jupyter: | runtime
	bin/runtime/root/usr/bin/python3 -B -m pip install --quiet --disable-pip-version-check --root-user-action ignore --no-user --target $@ \
		ipykernel==7.4.0 jupyter-client==8.10.0

load: ## Load a running server, and plot it; LOAD_FLAGS=-h lists the options
	go run ./test/load $(LOAD_FLAGS)
