# What the scripts that talk to a cluster share. They also run under macOS's bash 3.2.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "$0")/.." || exit
PATH=$PWD/bin:$PATH

die() {
  printf '%s\n' "$@" >&2
  exit 1
}

# exists KIND NAME [FLAG...] succeeds if the object is there. A cluster that does not answer ends the script, so that
# it is never taken for an empty one.
exists() {
  local found
  found=$(kubectl get "$@" --ignore-not-found --output name) || die "The cluster did not say whether it has $1 $2."
  [[ $found ]]
}

# retry COMMAND... tries for about a minute, because Knative's webhooks refuse requests for a moment after they start.
# Only the last failure is shown.
retry() {
  for pause in 2 4 8 16 30; do
    "$@" >/dev/null 2>&1 && return
    sleep $pause
  done
  "$@" >/dev/null
}

# explain NAMESPACE shows the pods that are not ready, with their warnings and the end of their logs.
explain() {
  local pod ready phase
  kubectl get pods --namespace "$1" --output \
    'jsonpath={range .items[*]}{.metadata.name} {.status.phase} {.status.conditions[?(@.type=="Ready")].status}{"\n"}{end}' |
    while read -r pod phase ready; do
      [[ $ready == True || $phase == Succeeded ]] && continue
      echo
      kubectl get pod --namespace "$1" "$pod" --no-headers || continue
      kubectl events --namespace "$1" --for "pod/$pod" --types Warning --no-headers 2>/dev/null | tail -n 3
      kubectl logs --namespace "$1" "$pod" --all-containers --tail 5 2>/dev/null || true
    done >&2
}
