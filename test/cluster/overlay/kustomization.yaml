# The test cluster has no registry and no internet: PostgreSQL is a plain process, documents stay in it,
# and the model is a script.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [stand-ins.yaml]
patches:
  - target: {kind: StatefulSet}
    patch: |-
      {$patch: delete, apiVersion: apps/v1, kind: StatefulSet, metadata: {name: any}}
  - target: {kind: Service, name: postgres}
    patch: |-
      - {op: remove, path: /spec/selector}
  - target: {kind: ConfigMap, name: sandchain}
    patch: |-
      - {op: add, path: /data/QDRANT_URL, value: ""}
      - {op: add, path: /data/SANDCHAIN_WEB_SEARCH, value: "off"}
      - {op: add, path: /data/OPENAI_API_BASE, value: "http://model.agentic-chain.svc.cluster.local/v1"}
