apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509: {clientCAFile: /etc/pki/ca.crt}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
clusterDNS: [10.88.0.1]
clusterDomain: cluster.local
runtimeRequestTimeout: 10m
