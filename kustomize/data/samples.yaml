# Loads the sample documents, once the gateway is up.
apiVersion: batch/v1
kind: Job
metadata: {name: sample-documents}
spec:
  backoffLimit: 20
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      containers:
        - name: ingest
          image: dev.local/sandchain:dev
          args: [ingest, --samples, --retry, 30m, --server, "http://gateway.agentic-chain.svc.cluster.local"]
          env:
            - name: SANDCHAIN_API_KEY
              valueFrom: {secretKeyRef: {name: sandchain-api-key, key: SANDCHAIN_BOOTSTRAP_KEY}}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
