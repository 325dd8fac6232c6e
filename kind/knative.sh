#!/usr/bin/env bash
# Installs one pinned part of Knative from its release: kn into bin, or serving or eventing into a cluster that lacks it.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/bin:$PATH

release() { echo "https://github.com/$1/releases/download/knative-v$2/$3"; }

# install NAMESPACE URL... applies each manifest, and waits for what it starts.
install() {
  for url in "${@:2}"; do
    echo "Installing $url"
    kubectl apply --server-side --force-conflicts --filename "$url" >/dev/null
    kubectl wait --for condition=Established crd --all --timeout 2m >/dev/null
    kubectl rollout status deployment --namespace "$1" --timeout 10m >/dev/null
  done
}

# present CRD NAMESPACE succeeds if the part is there, and an install of ours was not cut short.
present() {
  kubectl get crd "$1" >/dev/null 2>&1 && ! kubectl get configmap --namespace agentic-chain "installing-$2" >/dev/null 2>&1 && return
  kubectl create configmap --namespace agentic-chain "installing-$2" >/dev/null 2>&1 || true
  return 1
}

case $1 in
kn)
  [[ -x bin/kn ]] && exit
  if curl --fail --silent --location --connect-timeout 10 --output bin/kn.partial "$(release knative/client 1.21.0 "kn-$(go env GOOS)-$(go env GOARCH)")"; then
    chmod +x bin/kn.partial && mv bin/kn.partial bin/kn
  else
    echo "kn could not be downloaded. Nothing needs it: bin/sandchain status shows the same services." >&2
  fi
  exit
  ;;
serving)
  present services.serving.knative.dev serving && exit
  install knative-serving "$(release knative/serving 1.21.2 serving-crds.yaml)" "$(release knative/serving 1.21.2 serving-core.yaml)" \
    "$(release knative-extensions/net-kourier 1.21.0 kourier.yaml)"
  kubectl patch configmap --namespace knative-serving config-network --type merge \
    --patch '{"data": {"ingress-class": "kourier.ingress.networking.knative.dev"}}'
  ;;
eventing)
  present brokers.eventing.knative.dev eventing && exit
  for part in eventing-crds eventing-core in-memory-channel mt-channel-broker; do
    install knative-eventing "$(release knative/eventing 1.21.4 "$part.yaml")"
  done
  ;;
esac
kubectl delete configmap --namespace agentic-chain "installing-$1" >/dev/null
