# Makes SANDBOX_POOL_SIZE the size of the warm pool and the interpreter's largest scale.
# An overlay that changes the setting must list this component again.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
replacements:
  - source: {kind: ConfigMap, name: sandchain, fieldPath: data.SANDBOX_POOL_SIZE}
    targets:
      - select: {kind: SandboxWarmPool}
        fieldPaths: [spec.replicas]
      - select: {group: serving.knative.dev, name: code-interpreter}
        fieldPaths: ["spec.template.metadata.annotations.[autoscaling.knative.dev/max-scale]"]
