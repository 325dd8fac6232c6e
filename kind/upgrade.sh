#!/usr/bin/env bash
# Stops the roles' earlier revisions, once make apply has replaced them. Knative would keep their idle pods for a minute
# and a half, and a new release that must migrate the data answers 503 for as long as one of them runs.
source "$(dirname "$0")/lib.sh"

k() { kubectl --namespace agentic-chain "$@"; }
roles=(ksvc --selector app.kubernetes.io/part-of=agentic-chain)

# On a first deployment every role is at generation 1, and there is nothing to stop.
generations=$(k get "${roles[@]}" --output 'jsonpath={.items[*].metadata.generation}')
[[ $generations =~ ^[1\ ]*$ ]] && exit

k wait --for condition=Ready "${roles[@]}" --timeout "${READY_TIMEOUT:-15m}" >/dev/null || {
  explain agentic-chain
  die "The roles' new revisions are not ready, so the earlier ones were left running. Mend the cause, and run make apply again."
}
# A deleted revision's pods finish the events that they have.
k get "${roles[@]}" --output 'jsonpath={range .items[*]}{.metadata.name} {.status.latestCreatedRevisionName}{"\n"}{end}' |
  while read -r role latest; do
    k delete revisions --selector "serving.knative.dev/service=$role" --field-selector "metadata.name!=$latest" --wait=false >/dev/null
  done
