# Each sandbox is a Kata virtual machine. The nodes need Kata's handler.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: SandboxTemplate}
    patch: |-
      - op: replace
        path: /spec/podTemplate/spec/runtimeClassName
        value: kata
