#!/usr/bin/env bash
# Installs Knative Serving from the manifests in its Go module, with Traefik as its ingress.
source "$(dirname "$0")/paths.sh"
only_inside

config() { echo "$(go -C "$here" list -m -f '{{.Dir}}' "knative.dev/$1")/config"; }
serving=$(config serving)/core

kubectl get service --namespace knative-serving traefik >/dev/null 2>&1 && exit

kubectl apply --server-side --filename "$serving/100-namespace.yaml" --filename "$serving/300-resources" \
  --filename "$(config networking)" --filename "$(config caching)" >/dev/null
kubectl wait --for condition=Established crd --all >/dev/null
for file in "$serving"/{200-roles/*,200-serviceaccount,configmaps/*,webhooks/*,deployments/{activator,autoscaler,controller,webhook}}.yaml; do
  echo ---
  sed -E 's|ko://knative.dev/serving/cmd/([a-z]+)|dev.local/\1:test|' "$file"
done | kubectl apply --server-side --filename - >/dev/null
kubectl rollout status --namespace knative-serving deployment --timeout 5m

configure() { eventually 60 kubectl patch --namespace knative-serving configmap "$1" --type merge --patch "{\"data\": $2}"; }
# Roles go back to zero soon, so that tests need not wait.
configure config-autoscaler '{"stable-window": "20s", "scale-to-zero-grace-period": "10s"}'
configure config-network '{"ingress-class": "traefik.ingress.networking.knative.dev"}'

traefik --experimental.knative --providers.knative --providers.knative.privateEntrypoints=cluster \
  --providers.knative.privateService.name=traefik --providers.knative.privateService.namespace=knative-serving \
  --providers.providersThrottleDuration=100ms --global.checkNewVersion=false \
  --entryPoints.cluster.address="$address:80" --entryPoints.cluster.transport.respondingTimeouts.readTimeout=0 \
  </dev/null >"$logs/traefik.log" 2>&1 &
kubectl apply --filename - >/dev/null <<END
apiVersion: v1
kind: Service
metadata: {name: traefik, namespace: knative-serving}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: traefik, namespace: knative-serving, labels: {kubernetes.io/service-name: traefik}}
addressType: IPv4
ports: [{name: http, port: 80}]
endpoints: [{addresses: [$address]}]
END
