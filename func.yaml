specVersion: 0.36.0
name: sandchain
runtime: go
invoke: cloudevent
created: 2026-12-25T00:00:00Z
# Not the host builder, which does not read .funcignore.
build:
  builder: pack
run:
  envs:
    - value: "{{ secret:sandchain-database }}"
    - value: "{{ secret:sandchain-env }}"
    - value: "{{ configMap:sandchain }}"
    - name: SANDCHAIN_ROLE
      value: "{{ env:SANDCHAIN_ROLE }}"
deploy:
  namespace: agentic-chain
  serviceAccountName: role
  labels:
    # The NetworkPolicies admit only pods with this label to PostgreSQL and Qdrant.
    - {key: app.kubernetes.io/part-of, value: agentic-chain}
    # A role takes no key, so it must not be reachable from outside.
    - {key: networking.knative.dev/visibility, value: cluster-local}
