# The pod of a sandbox. Its program, the runner, runs Python for whoever holds the pod's claim (its reservation).
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata: {name: python-runtime-template}
spec:
  envVarsInjectionPolicy: Disallowed
  volumeClaimTemplatesPolicy: Disallowed
  networkPolicyManagement: Unmanaged # the operator's own policy would allow the internet
  podTemplate:
    metadata:
      labels: {app: python-runtime-sandbox}
      # These keep the volumes inside gVisor. On the node's side they are slow, and semaphores between processes hang.
      annotations:
        dev.gvisor.spec.mount.workspace.type: tmpfs
        dev.gvisor.spec.mount.workspace.share: container
        dev.gvisor.spec.mount.workspace.options: rw,rprivate,uid=1000,gid=1000
        dev.gvisor.spec.mount.tmp.type: tmpfs
        dev.gvisor.spec.mount.tmp.share: container
        dev.gvisor.spec.mount.tmp.options: rw,rprivate,uid=1000,gid=1000
        dev.gvisor.spec.mount.home.type: tmpfs
        dev.gvisor.spec.mount.home.share: container
        dev.gvisor.spec.mount.home.options: rw,rprivate,uid=1000,gid=1000
        dev.gvisor.spec.mount.shm.type: tmpfs
        dev.gvisor.spec.mount.shm.share: container
        dev.gvisor.spec.mount.shm.options: rw,rprivate,uid=1000,gid=1000
    spec:
      runtimeClassName: gvisor
      restartPolicy: Never # a new runner would not know which claim it belongs to
      terminationGracePeriodSeconds: 1
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: python-runtime
          image: dev.local/sandchain-sandbox:dev
          args: [-listen, ":8888", -pod, $(POD), -claim-key, $(CLAIM_KEY)]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: CLAIM_KEY # public: it can only check a claim
              valueFrom: {configMapKeyRef: {name: sandbox-claim-key, key: public}}
          ports: [{name: runner, containerPort: 8888}]
          readinessProbe:
            tcpSocket: {port: runner}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 10
          # The runner enforces and names each limit. These cgroup limits are a backstop, which `make apply` derives from the settings.
          resources:
            requests: {cpu: 20m, memory: 192Mi}
            limits: {cpu: 1500m, memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: tmp, mountPath: /tmp}
            - {name: home, mountPath: /home/sandbox}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: workspace, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
        - {name: home, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
