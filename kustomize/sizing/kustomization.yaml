# Makes SANDBOX_POOL_SIZE and SANDBOX_POOL_MAX the least and the greatest size of the warm pool.
# An overlay that changes either setting must list this component again.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
replacements:
  - source: {kind: ConfigMap, name: sandchain, fieldPath: data.SANDBOX_POOL_SIZE}
    targets:
      - select: {kind: SandboxWarmPool}
        fieldPaths: [spec.replicas, "metadata.annotations.[sandchain.dev/min-size]"]
  - source: {kind: ConfigMap, name: sandchain, fieldPath: data.SANDBOX_POOL_MAX}
    targets:
      - select: {kind: SandboxWarmPool}
        fieldPaths: ["metadata.annotations.[sandchain.dev/max-size]"]
