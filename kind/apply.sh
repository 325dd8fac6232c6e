#!/usr/bin/env bash
# Applies the manifests, with the overlays that it is given, to the current context.
source "$(dirname "$0")/lib.sh"

context=$(kubectl config current-context) || die "No cluster is chosen. Run make deploy, or name one in KUBECONFIG."
kubectl get --raw /version --request-timeout 15s >/dev/null ||
  die "The cluster $context does not answer. Start it (make setup-kind, for kind), or choose another with bin/kubectl config use-context."
echo "Applying to the context $context"
go run ./tools/deploy overlay "$@"
kustomize build bin/deploy >bin/deploy/all.yaml
apply() { kubectl apply --server-side --force-conflicts "$@" >/dev/null; }

apply --filename kustomize/base/namespace.yaml
kind/knative.sh serving
go run ./tools/deploy secrets
kind/broker.sh bin/deploy/all.yaml
apply --filename bin/operator/crds
retry kubectl wait --for condition=Established --filename bin/operator/crds --timeout 20s
kubectl delete job --namespace agentic-chain sample-documents --ignore-not-found >/dev/null # a Job cannot be changed

retry apply --filename bin/deploy/all.yaml
kind/upgrade.sh
