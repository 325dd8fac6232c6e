#!/usr/bin/env bash
# Readies the cluster for the Broker in the manifests FILE, or for their having none. Deleting a Broker loses no run:
# the gateway publishes undelivered events again, from its event log.
source "$(dirname "$0")/lib.sh"

wanted=$(sed -n 's|^ *eventing.knative.dev/broker.class: ||p' "$1")
if [[ -z $wanted ]]; then
  exists crd brokers.eventing.knative.dev || exit 0
  kubectl delete --kustomize config/eventing --namespace agentic-chain --ignore-not-found >/dev/null
  exit
fi

if [[ $wanted == Kafka ]] && ! exists service kafka-broker-ingress --namespace knative-eventing; then
  die "The kafka overlay needs Knative's Kafka broker, and this cluster has none. Install it, or leave kafka out of OVERLAYS:" \
    "https://knative.dev/docs/eventing/brokers/broker-types/kafka-broker/"
fi
kind/knative.sh eventing

broker=(brokers.eventing.knative.dev default --namespace agentic-chain)
current=$(kubectl get "${broker[@]}" --ignore-not-found --output 'jsonpath={.metadata.annotations.eventing\.knative\.dev/broker\.class}')
if [[ $current && $current != "$wanted" ]]; then
  echo "Replacing the Broker, because its class cannot be changed from $current to $wanted"
  kubectl delete "${broker[@]}" --timeout 2m >/dev/null ||
    die "The Broker's controller has not let it go. See: bin/kubectl describe ${broker[*]}"
fi
