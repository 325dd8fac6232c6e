apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - chain.yaml
  - code-interpreter.yaml
patches:
  - path: common.yaml
    target: {group: serving.knative.dev, kind: Service}
  # Of the roles, only the interpreter writes to the record.
  - target: {group: serving.knative.dev, kind: Service, name: code-interpreter}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/envFrom/-
        value: {secretRef: {name: sandchain-signing-key}}
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - {name: SANDCHAIN_REVISION, value: unknown}
          - {name: SANDCHAIN_DRAIN_TIMEOUT, value: 9m} # a pod that is told to stop lets its code finish
