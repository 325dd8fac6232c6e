# make setup-kind fills in CHECKOUT.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
containerdConfigPatches:
  - |-
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runsc]
      runtime_type = "io.containerd.runsc.v1"
      pod_annotations = ["dev.gvisor.*"]
      [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runsc.options]
        TypeUrl = "io.containerd.runsc.v1.options"
        ConfigPath = "/etc/runsc.toml"
nodes:
  - role: control-plane
    extraMounts:
      - {hostPath: "CHECKOUT/bin/linux/runsc", containerPath: /usr/local/bin/runsc, readOnly: true}
      - {hostPath: "CHECKOUT/bin/linux/gvisor-bin", containerPath: /usr/local/bin/gvisor-bin, readOnly: true}
      - {hostPath: "CHECKOUT/bin/linux/containerd-shim-runsc-v1", containerPath: /usr/local/bin/containerd-shim-runsc-v1, readOnly: true}
      - {hostPath: "CHECKOUT/kind/runsc.toml", containerPath: /etc/runsc.toml, readOnly: true}
    extraPortMappings:
      - {listenAddress: 127.0.0.1, hostPort: 30080, containerPort: 30080}
