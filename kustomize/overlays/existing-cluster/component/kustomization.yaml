# A cluster that has its own runtime classes, and its own way in.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: RuntimeClass}
    patch: |-
      {$patch: delete, apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: any}}
  - target: {version: v1, kind: Service, name: gateway}
    patch: |-
      - {op: replace, path: /spec/type, value: ClusterIP}
      - {op: remove, path: /spec/ports/0/nodePort}
