# Two gateways, on different nodes where there are several, so that the API outlasts the loss of a pod or a node.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [disruption-budget.yaml]
patches:
  - target: {kind: Deployment, name: gateway}
    patch: |-
      - {op: add, path: /spec/replicas, value: 2}
      - op: add
        path: /spec/template/spec/topologySpreadConstraints
        value:
          - topologyKey: kubernetes.io/hostname
            maxSkew: 1
            whenUnsatisfiable: ScheduleAnyway
            labelSelector: {matchLabels: {app.kubernetes.io/component: gateway}}
            matchLabelKeys: [pod-template-hash] # a rollout's old pods do not count
