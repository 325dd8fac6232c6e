# What every role's Service has.
- op: add
  path: /metadata/labels
  value: {networking.knative.dev/visibility: cluster-local, app.kubernetes.io/part-of: agentic-chain}
- op: add
  path: /spec/template/metadata/labels
  value: {app.kubernetes.io/part-of: agentic-chain}
- op: copy
  from: /metadata/name
  path: /spec/template/metadata/labels/app.kubernetes.io~1component
- op: add
  path: /spec/template/metadata/annotations/autoscaling.knative.dev~1min-scale
  value: "0"
- op: add
  path: /spec/template/metadata/annotations/sandchain.dev~1revision
  value: ""
# A role replies only when it has handled the event, so the first byte may take as long as the whole request.
- op: copy
  from: /spec/template/spec/timeoutSeconds
  path: /spec/template/spec/responseStartTimeoutSeconds
- op: add
  path: /spec/template/spec/volumes
  value: [{name: files, configMap: {name: sandchain-files, optional: true}}]
- op: add
  path: /spec/template/spec/containers
  value:
    - name: role
      image: dev.local/sandchain:dev
      args: [function]
      envFrom:
        - secretRef: {name: sandchain-database}
        - secretRef: {name: sandchain-env}
        - configMapRef: {name: sandchain}
      readinessProbe:
        httpGet: {path: /healthz}
      resources:
        requests: {cpu: 25m, memory: 64Mi}
        limits: {memory: 1Gi}
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: files, mountPath: /etc/sandchain, readOnly: true}
- op: copy
  from: /metadata/name
  path: /spec/template/spec/containers/0/args/-
