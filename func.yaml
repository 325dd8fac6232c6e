specVersion: 0.36.0
name: sandchain
runtime: go
invoke: cloudevent
created: 2026-12-25T00:00:00Z
run:
  envs:
    - value: "{{ secret:sandchain-database }}"
    - value: "{{ secret:sandchain-env }}"
    - value: "{{ configMap:sandchain }}"
    - name: SANDCHAIN_ROLE
      value: "{{ env:SANDCHAIN_ROLE }}"
deploy:
  namespace: agentic-chain
