# The gateway serves the HTTP API. It never scales to zero, since it holds clients' streams and republishes lost
# events.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/part-of: agentic-chain
      app.kubernetes.io/component: gateway
  template:
    metadata:
      labels: *labels
      annotations: {sandchain.dev/revision: ""}
    spec:
      serviceAccountName: gateway
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45 # preStop, SANDCHAIN_DRAIN_TIMEOUT, and 10 s for the last replies
      containers:
        - name: gateway
          image: dev.local/sandchain:dev
          args: [function, gateway]
          envFrom:
            - secretRef: {name: sandchain-database}
            - secretRef: {name: sandchain-env}
            - secretRef: {name: sandchain-signing-key}
            - secretRef: {name: sandchain-api-key}
            - configMapRef: {name: sandchain}
          env:
            - {name: SANDCHAIN_INTERNAL_ADDR, value: ":8081"}
          ports:
            - {name: http, containerPort: 8080}
            - {name: internal, containerPort: 8081}
          # Not /readyz: with the pool empty, the gateway must still take events and serve the record.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          # Nodes go on sending it connections for a moment after it is told to stop.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            # 1 GiB for the server, and 2 GiB for each of the three child processes that may be parsing documents.
            limits: {memory: 7Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: files, mountPath: /etc/sandchain, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: files, configMap: {name: sandchain-files, optional: true}}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  type: NodePort
  selector:
    app.kubernetes.io/part-of: agentic-chain
    app.kubernetes.io/component: gateway
  ports:
    - {name: http, port: 80, targetPort: http, nodePort: 30080}
---
# For the Broker and the roles. It takes no key, so a NetworkPolicy guards it.
apiVersion: v1
kind: Service
metadata:
  name: gateway-internal
spec:
  selector:
    app.kubernetes.io/part-of: agentic-chain
    app.kubernetes.io/component: gateway
  ports:
    - {name: http, port: 80, targetPort: internal}
