# The cluster of make deploy. make load-kind copies gVisor and /etc/runsc.toml into its node.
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
    # Built for the kind of deploy.mk, and of the same minor version as kubectl and client-go.
    image: kindest/node:v1.34.11@sha256:44e222ee2132dab25ff87301682f89eb82c7880ea3a1bf543bfe9708fd08d67d
    # On a cluster with this label, make apply installs Knative with small requests for CPU.
    labels: {sandchain.dev/small: "true"}
    extraPortMappings:
      - {listenAddress: 127.0.0.1, hostPort: 30080, containerPort: 30080}
