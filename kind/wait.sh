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

# eventually COMMAND... tries for READY_TIMEOUT, and shows only the last failure.
eventually() {
  local seconds deadline
  seconds=$(sed 's/h/*3600+/; s/m/*60+/; s/s/+/' <<<"${READY_TIMEOUT:-15m}")0 # 1m30s becomes 1*60+30+0
  deadline=$((SECONDS + seconds))
  while ((SECONDS < deadline)); do
    "$@" >/dev/null 2>&1 && return
    sleep 2
  done
  "$@" >/dev/null
}

# A gateway counts as ready while it waits for its database or for a migration, and answers 503 until then.
eventually kubectl get --raw /api/v1/namespaces/agentic-chain/services/gateway:http/proxy/openapi.json

# Claimed sandboxes count too, because a pool under load is never full.
has_sandboxes() {
  local least ready
  least=$(k get sandboxwarmpool python-sandbox-warmpool --output 'jsonpath={.metadata.annotations.sandchain\.dev/min-size}') || return
  ready=$(k get pods --selector app=python-runtime-sandbox --output 'jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}' | grep -o True | wc -l)
  ((ready >= ${least:-1})) || { echo "Only $((ready)) sandboxes are ready" >&2 && false; }
}
eventually has_sandboxes
