name: Deploy on kind

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # Not as root, and with Ubuntu's limit on user namespaces left on, as on a user's machine.
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Free the disk that a deploy needs
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Start the scripted model, where pods can reach it
        run: |
          go build -o "$RUNNER_TEMP/model" ./test/e2e/model
          "$RUNNER_TEMP/model" >"$RUNNER_TEMP/model.log" 2>&1 &
          address=$(docker network inspect bridge --format '{{(index .IPAM.Config 0).Gateway}}')
          printf '%s\n' "OPENAI_API_BASE=http://$address:8080/v1" SANDCHAIN_WEB_SEARCH=off >.env
      - run: make deploy e2e
      - name: Deploy again, and see that the keys and the record are kept
        run: |
          keys() { bin/kubectl get secret -n agentic-chain sandchain-signing-key sandchain-api-key sandchain-database -o 'jsonpath={..data}' | sha256sum; }
          before=$(keys)
          make deploy
          test "$(keys)" = "$before"
          bin/kubectl exec -n agentic-chain deploy/gateway -- sandchain audit verify
      - if: failure()
        run: bin/kind export logs --name agentic-chain "$RUNNER_TEMP/logs"
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: cluster-logs
          path: ${{ runner.temp }}/logs
