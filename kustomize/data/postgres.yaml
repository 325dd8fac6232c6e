# PostgreSQL, which stores the events, files and record of executions.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector:
    matchLabels: {app: postgres}
  template:
    metadata:
      labels: {app: postgres}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: postgres
          image: postgres:18
          args: [-c, max_connections=300]
          env:
            - {name: POSTGRES_USER, value: sandchain}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: sandchain-database, key: PGPASSWORD}}
            - {name: PGDATA, value: /var/lib/postgresql/18/data}
          ports: [{containerPort: 5432}]
          readinessProbe:
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, sandchain]}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: data, mountPath: /var/lib/postgresql}, {name: shm, mountPath: /dev/shm}]
      # Parallel queries can outgrow a container's own 64 MiB.
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 512Mi}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  selector: {app: postgres}
  ports: [{name: postgres, port: 5432}]
