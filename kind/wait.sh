#!/usr/bin/env bash
# Waits until all that make apply made is ready. If something is not, it shows why.
source "$(dirname "$0")/lib.sh"

k() { kubectl --namespace agentic-chain "$@"; }
trap '(($? == 0)) || { k get ksvc >&2; explain agent-sandbox-system; explain agentic-chain; }' EXIT
timeout=--timeout=${READY_TIMEOUT:-15m}

kubectl rollout status --namespace agent-sandbox-system deployment "$timeout"
k rollout status statefulset "$timeout"
k rollout status deployment/gateway "$timeout"
k wait --for condition=Ready ksvc --all "$timeout"
if k get broker default >/dev/null 2>&1; then
  k wait --for condition=Ready broker,trigger --all "$timeout"
fi
k wait --for "jsonpath={.status.readyReplicas}=$(k get sandboxwarmpool python-sandbox-warmpool --output 'jsonpath={.spec.replicas}')" \
  sandboxwarmpool/python-sandbox-warmpool "$timeout"
