# The warm pool: sandbox pods that are started in advance. To claim one is to reserve it for a user's code.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxWarmPool
metadata:
  name: python-sandbox-warmpool
  # The gateway moves spec.replicas between these, to follow demand.
  annotations: {sandchain.dev/min-size: "4", sandchain.dev/max-size: "8"}
spec:
  replicas: 4
  sandboxTemplateRef: {name: python-runtime-template}
  updateStrategy: {type: Recreate}
---
# A drain waits for claimed sandboxes, which go when their code ends or their workspace idles.
# The operator gives a pod this label when it is claimed.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: python-runtime-sandbox}
spec:
  minAvailable: 10000 # only a plain number works for pods whose owner cannot be scaled
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: python-runtime-sandbox}
    matchExpressions: [{key: agents.x-k8s.io/claim-uid, operator: Exists}]
---
# The interpreter writes here whether its test found a sandbox's network to be isolated.
apiVersion: v1
kind: ConfigMap
metadata: {name: sandbox-isolation}
