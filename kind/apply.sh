#!/usr/bin/env bash
# Applies bin/deploy, which make apply has just written, to the current context.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/bin:$PATH

echo "Applying to the context $(kubectl config current-context)"
kustomize build bin/deploy >bin/deploy/all.yaml
apply() { kubectl apply --server-side --force-conflicts "$@" >/dev/null; }

apply --filename kustomize/base/namespace.yaml
kind/knative.sh serving
if grep -q '^kind: Broker$' bin/deploy/all.yaml; then
  kind/knative.sh eventing
elif kubectl get crd brokers.eventing.knative.dev >/dev/null 2>&1; then
  kubectl delete --kustomize config/eventing --namespace agentic-chain --ignore-not-found >/dev/null
fi
apply --filename bin/operator/crds
kubectl wait --for condition=Established --filename bin/operator/crds --timeout 2m >/dev/null
go run ./tools/deploy secrets
kubectl delete job --namespace agentic-chain sample-documents --ignore-not-found >/dev/null # a Job cannot be changed

# Knative's webhooks refuse requests for a moment after they start.
for pause in 5 10 20; do
  apply --filename bin/deploy/all.yaml && exit
  sleep $pause
done
apply --filename bin/deploy/all.yaml
