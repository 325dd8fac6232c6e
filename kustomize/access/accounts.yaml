# The roles of the chain have no use for the Kubernetes API.
apiVersion: v1
kind: ServiceAccount
metadata: {name: role}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: code-interpreter}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: code-interpreter}
rules:
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxclaims]
    verbs: [create, get, list, watch, patch, delete]
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxwarmpools] # for /readyz and /metrics
    verbs: [get]
  - apiGroups: [""]
    resources: [pods] # to check a sandbox's runtime class
    verbs: [get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies] # to try a sandbox's isolation again when they change
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [sandbox-isolation]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: code-interpreter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: code-interpreter}
subjects: [{kind: ServiceAccount, name: code-interpreter}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gateway}
---
# The gateway connects to claimed sandboxes, releases idle ones (by deleting their claims), scales the warm pools, and
# reports whether code can run. It can make no claim.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gateway}
rules:
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxclaims]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods] # to check a sandbox's runtime class
    verbs: [get]
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxwarmpools]
    verbs: [get, list, watch]
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxwarmpools/scale]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [sandbox-isolation]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gateway}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gateway}
subjects: [{kind: ServiceAccount, name: gateway}]
