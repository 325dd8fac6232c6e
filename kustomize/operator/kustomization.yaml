# agent-sandbox, at the version in go.mod here. make tools copies its manifests to bin/operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../bin/operator
patches:
  - target: {kind: Deployment}
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/image
        value: dev.local/agent-sandbox-controller:dev
