#!/usr/bin/env bash
# Installs one pinned part of Knative from its release: kn into bin, or serving or eventing into a cluster that lacks it.
source "$(dirname "$0")/lib.sh"

# download REPOSITORY VERSION NAME FILE
download() {
  [[ -f $4 ]] && return
  local url=https://github.com/$1/releases/download/knative-v$2/$3
  mkdir -p "$(dirname "$4")"
  curl --fail --silent --show-error --location --connect-timeout 10 --retry 2 --output "$4.partial" "$url" && mv "$4.partial" "$4" && return
  echo "Could not download $url. Check the network, or save that file as $4." >&2
  return 1
}

# install REPOSITORY VERSION NAME [NAMESPACE...] applies a manifest, and waits for what it starts in the namespaces.
install() {
  local file=bin/knative/$2/$3 namespace
  download "$1" "$2" "$3" "$file"
  echo "Installing $3 of $1 $2"
  retry kubectl apply --server-side --force-conflicts --filename "$file"
  retry kubectl wait --for condition=Established crd --all --timeout 20s
  for namespace in "${@:4}"; do
    # Knative asks for 1.6 CPUs, and kind's own pods for 0.95. A request only reserves: a pod may still use more.
    [[ -z $small ]] || kubectl set resources deployment --all --namespace "$namespace" --requests "cpu=$small_request" >/dev/null
  done
  for namespace in "${@:4}"; do
    kubectl rollout status deployment --namespace "$namespace" --timeout "${READY_TIMEOUT:-15m}" >/dev/null ||
      { explain "$namespace"; die "Knative did not start in the namespace $namespace."; }
  done
}

configure() { retry kubectl patch configmap --namespace knative-serving "$1" --type merge --patch "{\"data\": $2}"; }

if [[ $1 == kn ]]; then
  download knative/client 1.21.0 "kn-$(go env GOOS)-$(go env GOARCH)" bin/kn && chmod +x bin/kn && exit
  echo "Going on without kn: bin/sandchain status shows the same services." >&2
  exit
fi

# The ConfigMap marks an install of ours that was cut short. Without it, a part that is there is left as it is.
marker=(configmap "installing-$1" --namespace agentic-chain)
crd=services.serving.knative.dev
[[ $1 == serving ]] || crd=brokers.eventing.knative.dev
if ! exists "${marker[@]}"; then
  exists crd $crd && exit
  kubectl create "${marker[@]}" >/dev/null
fi

small=$(kubectl get nodes --selector sandchain.dev/small --output name)
small_request=5m
if [[ $1 == serving ]]; then
  install knative/serving 1.21.2 serving-crds.yaml
  install knative/serving 1.21.2 serving-core.yaml knative-serving
  install knative-extensions/net-kourier 1.21.0 kourier.yaml knative-serving kourier-system
  configure config-network '{"ingress-class": "kourier.ingress.networking.knative.dev"}'
  [[ -z $small ]] || configure config-deployment "{\"queue-sidecar-cpu-request\": \"$small_request\"}"
else
  install knative/eventing 1.21.4 eventing-crds.yaml
  for name in eventing-core in-memory-channel mt-channel-broker; do
    install knative/eventing 1.21.4 $name.yaml knative-eventing
  done
fi
kubectl delete "${marker[@]}" >/dev/null
