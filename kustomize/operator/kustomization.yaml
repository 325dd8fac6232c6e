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
      # With no request it would be the first pod to starve, and it exits when it cannot renew its lease in time.
      - op: add
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: 20m, memory: 32Mi}}
