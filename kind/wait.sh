#!/usr/bin/env bash
# Waits until all that make apply made is ready. If something is not, it shows the pods.
set -eEuo pipefail
cd "$(dirname "$0")/.."

k() { bin/kubectl --namespace agentic-chain "$@"; }
trap 'k get pods,ksvc >&2' ERR
timeout=--timeout=${READY_TIMEOUT:-15m}

bin/kubectl rollout status --namespace agent-sandbox-system deployment "$timeout"
k rollout status statefulset "$timeout"
k rollout status deployment/gateway "$timeout"
k wait --for condition=Ready ksvc --all "$timeout"
if k get broker default >/dev/null 2>&1; then
  k wait --for condition=Ready broker,trigger --all "$timeout"
fi
k wait --for "jsonpath={.status.readyReplicas}=$(k get sandboxwarmpool python-sandbox-warmpool --output 'jsonpath={.spec.replicas}')" \
  sandboxwarmpool/python-sandbox-warmpool "$timeout"
