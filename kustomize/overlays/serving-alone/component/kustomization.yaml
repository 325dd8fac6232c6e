# No Knative Eventing: the roles publish to the gateway, which dispatches from the event log.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {group: eventing.knative.dev}
    patch: |-
      {$patch: delete, apiVersion: eventing.knative.dev/v1, kind: Trigger, metadata: {name: any}}
  - target: {kind: ConfigMap, name: broker-channel}
    patch: |-
      {$patch: delete, apiVersion: v1, kind: ConfigMap, metadata: {name: any}}
  - target: {kind: ConfigMap, name: sandchain}
    patch: |-
      - op: replace
        path: /data/K_SINK
        value: http://gateway-internal.agentic-chain.svc.cluster.local/broker
  - target: {kind: Deployment, name: gateway}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: K_SINK, value: ""}
