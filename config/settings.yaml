# Settings that every role needs on a cluster. They override those from .env.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sandchain
data:
  K_SINK: http://broker-ingress.knative-eventing.svc.cluster.local/agentic-chain/default
  QDRANT_URL: http://qdrant.agentic-chain.svc.cluster.local:6334
  SANDCHAIN_ROLE_URL: http://{role}.agentic-chain.svc.cluster.local
  SANDBOX_BACKEND: agent-sandbox
  SANDBOX_CONNECTION_MODE: in-cluster
  SANDBOX_POOL_SIZE: "4" # the warm pool's least size
  SANDBOX_POOL_MAX: "8" # and its greatest
